"""Notice that a branch was merged, even by a squash on a forge after which its commits were deleted.

New commits on the default branch are matched by id, by the patch id of a whole branch, by the patch ids of its single
commits, and last by a pull request's number or a merge's message.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cairn.base import clock, patterns
from cairn.base.errors import CairnError, NotFoundError
from cairn.commits.branches import Branches, forget_scan
from cairn.context import events, kinds, payloads
from cairn.context.events import Event
from cairn.context.lineage import Lineage, is_temporary
from cairn.context.query import Query, Span
from cairn.git import history
from cairn.git.records import Commit
from cairn.workspace import Workspace

_MOST_NEW_COMMITS = 500
_MOST_SAME_PATCHES = 5
_MOST_SQUASHED = 2000
_MOST_DECLARED = 5000
_COMMITS = ("commit", "rewrite")
_NAMED = patterns.lazy(r"Merge (?:(?:remote-tracking )?branch '(\S+)'|pull request #\d+ from [^/\s]+/(\S+))")
_NUMBERED = patterns.lazy(r"\(#(\d+)\)$")


class Merge(NamedTuple):
    source: str
    as_of: int  # a moment in the life of the source that is meant
    commit: str
    squashed: bool = False


def look_again(workspace: Workspace) -> None:
    """A pull brought notes of branches that commits already here may have merged."""
    with workspace.locked():
        forget_scan(workspace)


def record(workspace: Workspace, branches: Branches) -> list[str]:
    """Returns the default branch's tips, which the next look can start from."""
    default, tips = workspace.default_branch
    lineage = Lineage(workspace.log)
    candidates: list[tuple[Merge, str]] = []  # each with its target
    for local in branches.merges:
        source = _plain(workspace, local.source)
        # A session that catches up with the run's branch does not end that.
        if source not in (default, local.target) and not is_temporary(local.target):
            candidates.append((Merge(source, lineage.present(source), local.commit), local.target))
    scanned = branches.before.scanned
    if default and tips and tuple(tips) != scanned and workspace.log.branches(kinds.WORK) - {default, ""}:
        new = history.commits(workspace.repo, *tips, without=scanned, limit=_MOST_NEW_COMMITS)
        matcher = _Matcher(workspace, branches, lineage, new)
        candidates += [(merge, default) for merge in matcher.merges() if merge.source != default]
    # Of those for one life of a branch, the first is the surest.
    surest = {lineage.life(merge.source, merge.as_of): (merge, target) for merge, target in reversed(candidates)}
    workspace.log.record(
        _event(workspace, lineage, merge, target)
        for merge, target in surest.values()
        if _is_news(workspace, lineage, merge)
    )
    return tips


def record_landing(workspace: Workspace, branch: str) -> None:
    """HEAD has just taken in the work of a session's branch. Git cannot tell: the message need not name it."""
    target = workspace.repo.branch()
    if target is None or target == branch:
        return
    workspace.log.index.outdate()
    lineage = Lineage(workspace.log)
    if not any(merged.branch == target for merged in lineage.merges(branch)):
        merge = Merge(branch, lineage.present(branch), workspace.repo.commit("HEAD"))
        workspace.log.record([_event(workspace, lineage, merge, target)])


def declare(workspace: Workspace, branch: str, revision: str) -> Event:
    """Link a branch to its squash commit by hand."""
    repo = workspace.repo
    lineage = Lineage(workspace.log)
    commit = repo.commit(revision)
    current = repo.branch()
    work = workspace.log.select(Query(kinds.WORK, [Span(branch)]), _MOST_DECLARED)
    lives = sorted({lineage.life(branch, lineage.moment_of(event)) for event in work})
    if not lives:
        raise NotFoundError(f"nothing is recorded on a branch {branch}", "`cairn recall branches` lists them")
    default, tips = workspace.default_branch
    target = default if tips and not history.outside(repo, [commit], *tips) else current
    if target in (None, branch) or (target != default and not history.is_ancestor(repo, commit, "HEAD")):
        raise CairnError(f"{revision} is not on a branch that {branch} was merged into", "check that branch out first")
    # The name may have been used again since the commit was made.
    made = history.lookup(repo, [commit])[commit].time + clock.SECOND
    begun = [life for life in lives if life.start <= made]
    life = begun[-1] if begun else lives[0]
    event = _event(workspace, lineage, Merge(branch, max(life.start, 1), commit, squashed=True), target or "")
    event = event._replace(id=events.derived_id("declared", event.id, "merged"))
    workspace.log.record([event])
    return event


class _Matcher:
    def __init__(self, workspace: Workspace, branches: Branches, lineage: Lineage, new: list[Commit]) -> None:
        self._workspace = workspace
        self._log = workspace.log
        self._branches = branches
        self._lineage = lineage
        self._new = new
        self._oids = {commit.oid for commit in new}
        plain_commits = [(commit.oid, None) for commit in new if len(commit.parents) == 1]
        self._patches = history.patch_ids(workspace.repo, plain_commits)
        self._holders = {patch: oid for oid, patch in self._patches.items()}

    def merges(self) -> Iterator[Merge]:
        """The surest evidence first."""
        for rule in (self._by_commit, self._by_whole_patch, self._by_single_patches, self._by_message):
            for commit in self._new:
                yield from rule(commit)

    def _by_commit(self, commit: Commit) -> Iterator[Merge]:
        default, _ = self._workspace.default_branch
        for event in self._log.select(Query(_COMMITS, key=commit.oid)):
            if event.branch and event.branch != default and self._is_last(event):
                yield Merge(event.branch, self._lineage.moment_of(event), commit.oid)
        for name, seen in self._branches.before.seen.items():
            was_tip = seen.patch and commit.oid in (seen.tip, seen.last)
            if was_tip and self._branches.local.get(name, commit.oid) in self._oids:
                yield Merge(name, self._looked, commit.oid)

    def _by_whole_patch(self, commit: Commit) -> Iterator[Merge]:
        if patch := self._patches.get(commit.oid):
            for event in self._log.with_branch_patch(patch, _MOST_SAME_PATCHES):
                if event.branch and event.commit != commit.oid:
                    yield Merge(event.branch, self._lineage.moment_of(event), commit.oid, squashed=True)
            for name, seen in self._branches.before.seen.items():
                if seen.patch == patch and commit.oid not in (seen.tip, seen.last):
                    yield Merge(name, self._looked, commit.oid, squashed=True)

    def _by_single_patches(self, commit: Commit) -> Iterator[Merge]:
        """A forge's rebase button. One cherry-picked commit is no merge, so every commit has to have arrived."""
        for event in self._log.with_patch(self._patches.get(commit.oid), _MOST_SAME_PATCHES):
            if not event.branch or event.commit == commit.oid or not self._is_last(event):
                continue
            current = self._current_patches(event)
            if len(current) > 1 and all(patch in self._holders for patch in current.values()):
                self._log.record(self._rewrite(old or "", self._holders[patch]) for old, patch in current.items())
                yield Merge(event.branch, self._lineage.moment_of(event), commit.oid)

    def _current_patches(self, event: Event) -> dict[str | None, str]:
        """By commit, for those on an event's branch that have not been rewritten."""
        made = self._log.select(self._on_branch_of(event))
        rewritten = {old for commit in made for old in commit.payload(payloads.Rewrite).old}
        patches = {}
        for commit in made:
            patch = commit.payload(payloads.Commit).patch
            if patch and commit.commit not in rewritten:
                patches[commit.commit] = patch
        return patches

    def _on_branch_of(self, event: Event) -> Query:
        return Query(_COMMITS, self._lineage.spans(event.branch, self._lineage.moment_of(event)))

    def _by_message(self, commit: Commit) -> Iterator[Merge]:
        subject = history.subject(commit)
        named = _NAMED.match(subject) if len(commit.parents) > 1 else None
        if named and not re.search(r" into (?!'?(main|master))", subject):
            yield Merge(_plain(self._workspace, named[1] or named[2]), commit.time, commit.oid)
        elif numbered := _NUMBERED.search(subject):
            for event in self._log.opening_pull_request(numbered[1]):
                yield Merge(event.branch or "", self._lineage.moment_of(event), commit.oid, squashed=True)

    @property
    def _looked(self) -> int:
        looked = self._branches.before.looked
        return clock.now() if looked is None else looked

    def _is_last(self, event: Event) -> bool:
        last = self._log.latest(self._on_branch_of(event))
        return last is not None and (last.commit == event.commit or last.commit in self._oids)

    def _rewrite(self, old: str, new: str) -> Event:
        identity = events.derived_id("git", f"{new} {old}", "rewrite")
        event = self._workspace.event("rewrite")._replace(id=identity, branch=None, head=None, key=new)
        return event.with_payload(payloads.Rewrite(old=[old]))


def _is_news(workspace: Workspace, lineage: Lineage, merge: Merge) -> bool:
    """Whether the branch has a history here, and has not been recorded as merged since its last commit."""
    spans = lineage.spans(merge.source, merge.as_of)
    earlier = lineage.merges(merge.source, merge.as_of)
    since = Query(("commit",), spans, since=earlier[-1].time) if earlier else Query(kinds.WORK, spans)
    return bool(merge.source and workspace.log.latest(since))


def _event(workspace: Workspace, lineage: Lineage, merge: Merge, target: str) -> Event:
    link = payloads.BranchLink(merge.source, merge.as_of)
    if merge.squashed:
        link = link._replace(old=_squashed_commits(workspace, lineage, merge))
    event = workspace.event("merged", f"{merge.source} was merged into {target}")
    # All that the branch has by now is inherited, even what someone's clock dated after this.
    last = workspace.log.latest(Query(kinds.NOTES, lineage.spans(merge.source, merge.as_of), captured=False))
    if last and last.time >= event.time:
        link = link._replace(until=last.time + 1)
    identity = events.derived_id("git", f"{merge.source} {merge.commit}", "merged")
    return event._replace(id=identity, branch=target, head=None, key=merge.commit).with_payload(link)


def _squashed_commits(workspace: Workspace, lineage: Lineage, merge: Merge) -> list[str]:
    spans = lineage.spans(merge.source, merge.as_of)
    work = workspace.log.select(Query((*_COMMITS, "milestone"), spans), _MOST_SQUASHED)
    # Where the patch says which commit was squashed, those made on the branch after it are not in it.
    patch = history.patch_ids(workspace.repo, [(merge.commit, None)]).get(merge.commit)
    ends = [event.time for event in work if patch and event.payload(payloads.Commit).branch_patch == patch]
    end = max(ends, default=clock.FOREVER)
    later = {event.commit for event in work if event.commit and event.time > end}
    cited = {_cited_commit(event) for event in work} - later - _reverted(work)
    return sorted(history.outside(workspace.repo, filter(None, cited), merge.commit))


def _cited_commit(event: Event) -> str | None:
    if event.commit:
        return event.commit
    return None if event.payload(payloads.Milestone).uncommitted else event.head


def _reverted(newest_first: list[Event]) -> set[str]:
    """A revert that was itself reverted does not count."""
    reverted: set[str] = set()
    for event in newest_first:
        if event.commit not in reverted:
            reverted.update(event.payload(payloads.Commit).reverts)
    return reverted


def _plain(workspace: Workspace, name: str) -> str:
    remote, _, rest = name.removeprefix("refs/").removeprefix("remotes/").partition("/")
    return rest if remote in (*history.remote_names(workspace.repo), "heads") else name
