"""What is done: milestones, then the branch's own commits, then completed tasks, each checked against git."""

from cairn.base import clock, text
from cairn.briefing import ticked
from cairn.briefing.item import Item, items, with_fate
from cairn.briefing.model import Part
from cairn.briefing.sections import reverts
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import links, payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.features import listing
from cairn.git import history

# A commit is not listed again beside one of this many newest milestones.
_PAIRED = 50
_COMMITS_TO_MATCH = 100


@once
def select(view: Viewpoint, limit: int | None) -> Part:
    log, state = view.log, view.state
    written, milestone_count = _landed(view, state.milestones(), max(limit, _PAIRED) if limit else None)
    located = _located(view, [*(_milestone(view, event) for event in written), *_recorded_commits(view)])
    milestones, recorded = located[: len(written)], located[len(written) :]

    paired = {item.commit for item in milestones[:_PAIRED]}
    if view.own_commits:
        unpaired = [commit for commit in view.own_commits if commit.oid not in paired]
        unpaired = [commit for commit in unpaired if not commit.message.startswith(listing.SET_ASIDE)]
        # Only those that can be shown, since masking a subject takes time.
        commits, commit_count = [Item.of_commit(commit) for commit in unpaired[:limit]], len(unpaired)
    else:
        commits = [item for item in _latest_forms(view, recorded) if item.commit not in paired]
        commit_count = len(commits)
    work, inferred = _folded(view, _with_reverts(view, [*milestones, *commits][:limit]))

    completed = log.select(state.completed(), limit)
    closings = zip(items(log, completed), completed, strict=True)
    tasks = [with_fate(item._replace(commit=None), event, view.attempts) for item, event in closings]
    total = milestone_count + commit_count + log.count(state.completed()) + len(inferred)
    return Part([*work, *tasks, *inferred][:limit], total)


def _landed(view: Viewpoint, query: Query, limit: int | None) -> tuple[list[Event], int]:
    """The newest, and how many there are, without those of sessions that were set aside."""
    found = view.log.select(query, limit)
    if found and view.attempts.set_aside:
        found = [event for event in view.log.select(query) if not view.attempts.is_discarded(event)]
        return found[:limit], len(found)
    return found, view.log.count(query)


def _folded(view: Viewpoint, work: list[Item]) -> tuple[list[Item], list[Item]]:
    """The work, with the hosts' completed tasks named at the commit that followed them; and the other tasks."""
    taken_in: dict[str | None, list[str]] = {item.id: [] for item in work if item.kind == "commit"}
    others = []
    for task in ticked.believable(view):
        commit = _first_after(view, clock.microseconds(task.time or clock.EPOCH))
        if commit in taken_in:
            taken_in[commit].append(task.text)
        else:
            others.append(task)
    folded = []
    for item in work:
        names = taken_in.get(item.id, [])
        folded.append(item.remarked(f"{text.count(len(names), 'task')}: {', '.join(names)}") if names else item)
    return folded, others


def _first_after(view: Viewpoint, moment: int) -> str | None:
    for commit in reversed(view.own_commits):
        # Git keeps whole seconds. Within one, a commit that cairn saw being made is taken to be the later.
        is_same_second = 0 <= moment - commit.time < clock.SECOND
        if commit.time > moment or (is_same_second and links.recorded(view.log, commit.oid)):
            return commit.oid
    return None


def _milestone(view: Viewpoint, milestone: Event) -> Item:
    item = Item.of(milestone)
    if not milestone.payload(payloads.Milestone).uncommitted:
        return item
    if (attempt := view.attempts.set_aside_with(milestone)) and attempt.landing:
        return item._replace(commit=attempt.landing.head)
    spans = view.state.lineage.spans(milestone.branch, view.state.lineage.moment_of(milestone))
    later = view.state.on_branch("commit")._replace(spans=spans, since=milestone.time)
    for event in view.log.select(later, 20, oldest_first=True):
        # A teammate's commit on the same branch is not what this author's milestone was waiting for.
        is_its_own = event.author == milestone.author or event.head == milestone.head
        if is_its_own and not view.attempts.is_discarded(event):
            return item._replace(commit=event.commit)
    return item.remarked("not committed yet")


def _recorded_commits(view: Viewpoint) -> list[Item]:
    """For a branch whose commits git cannot list here: it was merged, or its code was never pushed."""
    if view.own_commits or view.is_default:
        return []
    recorded = view.log.select(view.state.on_branch("commit"), _PAIRED)
    return [Item.of(event)._replace(id=event.commit) for event in recorded if not view.attempts.is_discarded(event)]


def _latest_forms(view: Viewpoint, recorded: list[Item]) -> list[Item]:
    """Without the commits that were amended into a later one, or that the branch has been reset away from."""
    ids = {item.id for item in recorded}
    latest = []
    for item in recorded:
        _, *rewritten_into = links.successors(view.log, [item.id or ""])
        was_reset_away = view.tip and "not-on-branch" in item.flags
        if ids.isdisjoint(rewritten_into) and not was_reset_away:
            latest.append(item)
    return latest


def _located(view: Viewpoint, listed: list[Item]) -> list[Item]:
    """Each item with the commit that holds its work on the branch now."""
    forms = {item.commit: links.successors(view.log, [item.commit]) for item in listed if item.commit}
    holders = _holders(view, forms)
    located = []
    for item in listed:
        if item.commit is None:
            located.append(item)
        elif item.commit in holders:
            located.append(item._replace(commit=holders[item.commit]))
        else:
            located.append(item._replace(commit=forms[item.commit][-1]).flagged("not-on-branch"))
    return located


def _holders(view: Viewpoint, forms: dict[str, list[str]]) -> dict[str, str]:
    """For each commit, the first of its forms that is on the branch, if one is."""
    own = {commit.oid for commit in view.own_commits}
    doubtful = {form for chain in forms.values() if own.isdisjoint(chain) for form in chain}
    absent = history.outside(view.repo, doubtful, *view.code_tips) if view.code_tips else doubtful
    present = own | (doubtful - absent)
    holders = {}
    for commit, chain in forms.items():
        if found := [form for form in chain if form in present]:
            holders[commit] = found[0]
    return holders | _by_patch(view, [commit for commit in forms if commit not in holders])


def _by_patch(view: Viewpoint, lost: list[str]) -> dict[str, str]:
    """Find commits that were rewritten where cairn could not see it, as by a forge's rebase button."""
    if not lost or not view.tip:
        return {}
    patches = history.patch_ids(view.repo, ((oid, None) for oid in history.lookup(view.repo, lost)))
    for oid in lost:
        event = links.recorded(view.log, oid)
        if event and (patch := event.payload(payloads.Commit).patch):
            patches[oid] = patch
    candidates = history.patch_ids(view.repo, ((commit.oid, None) for commit in view.own_commits[:_COMMITS_TO_MATCH]))
    by_patch = {patch: oid for oid, patch in candidates.items()}
    return {oid: by_patch[patch] for oid, patch in patches.items() if patch in by_patch}


def _with_reverts(view: Viewpoint, listed: list[Item]) -> list[Item]:
    times = [item.time for item in listed if item.commit and item.time]
    if not times or not view.code_tips:
        return listed
    reverted = reverts.reverted(view, since=clock.microseconds(min(times)))
    return [item.flagged("reverted") if item.commit and item.commit.startswith(reverted) else item for item in listed]
