"""The memory line, and the warnings that come from comparing the notes with the world."""

from collections.abc import Iterator
from typing import Any

from cairn.base import clock, text
from cairn.base.errors import CairnError, DamagedError, describe
from cairn.base.people import name_of
from cairn.base.statefile import StateFile
from cairn.briefing.model import Briefing, Fact, Notice
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds
from cairn.git import history
from cairn.hosts.fields import mapping
from cairn.memory import directory, merge, notation
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory


def add_memory(view: Viewpoint, briefing: Briefing) -> None:
    if not view.at_commit and view.state.with_private:
        # First, because under a tight budget the later warnings are dropped.
        briefing.warnings[:0] = _unsaved_memory(view)
    for memory in (each for each in view.workspace.memories() if view.repo.tip(each.ref)):
        if memory.host.memory_spans_projects and not view.state.with_private:
            continue
        try:
            commit = view.at_commit
            snapshot = view.workspace.snapshot_at(memory, memory.history(), commit) if commit else memory.latest()
        except DamagedError:
            briefing.warnings.append(Notice("memory-unreadable", f"{memory.ref} cannot be read; run `cairn doctor`"))
            continue
        if snapshot is None:
            continue
        summary = f"{text.count(snapshot.files, 'file')}, snapshot {snapshot.id[:7]}"
        if snapshot.message:
            summary += f": {text.clip(snapshot.message, 100)}"
        whose = () if memory.agent == "claude" else (memory.agent,)
        briefing.facts.append(Fact("Memory", summary, (*whose, clock.age(snapshot.time))))
        briefing.details.setdefault("memory", {"snapshot": snapshot.id, "files": snapshot.files, "agent": memory.agent})
        if not view.at_commit and view.state.with_private:
            briefing.warnings += _memory_warnings(memory, snapshot)


def _unsaved_memory(view: Viewpoint) -> Iterator[Notice]:
    for memory in view.workspace.memories():
        failure, unread = view.workspace.snapshot_failures.get(memory.agent), {}
        if not failure and (view.repo.tip(memory.ref) or not memory.host.memory_spans_projects):
            try:
                unread = memory.scan().unread
            except (CairnError, OSError) as error:
                failure = describe(error)
        if failure:
            yield Notice("memory-stopped", f"snapshots of {memory.agent}'s memory have stopped: {failure}")
        elif unread:
            listed = [f"{path} {reason}" for path, reason in unread.items()]
            more = f"; and {len(listed) - 3} more" if len(listed) > 3 else ""
            yield Notice("memory-left-out", f"not in {memory.agent}'s memory snapshots: {'; '.join(listed[:3])}{more}")


def _memory_warnings(memory: Memory, snapshot: Snapshot) -> Iterator[Notice]:
    try:
        scan = directory.scan(memory.directory)
        live = scan.files
        index = directory.read(memory.directory / notation.INDEX)[0] if notation.INDEX in live else b""
    except (CairnError, OSError):
        return
    option = "" if memory.agent == "claude" else f" --agent {memory.agent}"
    # Once hooks have snapshotted a deletion, it is the latest snapshot that lacks the files.
    recent = snapshot.reason == "auto" and snapshot.parents and clock.now() - snapshot.time < 3 * clock.DAY
    for holder in (snapshot, memory.parent_of(snapshot) if recent else None):
        if holder and (
            gone := [path for path in memory.paths(holder) if path not in live and not scan.why_unread(path)]
        ):
            names = ", ".join(gone[:3]) + (", …" if len(gone) > 3 else "")
            advice = f"to undo that, run `cairn recall memory restore {holder.id[:7]}{option}`"
            yield Notice("memory-vanished", f"{text.count(len(gone), 'memory file')} vanished ({names}); {advice}")
            break
    for path in live:
        if merge.original_of(path) != path:
            yield Notice(
                "memory-conflict", f"{merge.original_of(path)} and {path} are two people's versions; join them"
            )
    if memory.agent == "claude" and (overflow := notation.index_overflow(text.as_text(index) or "")):
        yield Notice("memory-index-too-long", overflow)


def code_warnings(view: Viewpoint, briefing: Briefing) -> Iterator[Notice]:
    if changed := view.uncommitted:
        names = ", ".join(changed[:4]) + (", …" if len(changed) > 4 else "")
        yield Notice("uncommitted", f"{text.count(len(changed), 'file')} uncommitted: {names}")
    if view.at_commit or not history.remote_names(view.repo):
        return
    cited = {item.commit: item for item in briefing.sections["done"].items if item.commit}
    if not cited or not view.log.latest(view.state.on_branch("commit", "milestone")):
        return
    own = {commit.oid for commit in view.own_commits}
    here = (cited.keys() & own) | history.lookup(view.repo, cited.keys() - own).keys()
    merged = view.state.lineage.merges(view.branch)
    if (missing := [item for oid, item in cited.items() if oid not in here]) and not merged:
        advice = f"run `git fetch`, or ask {name_of(missing[0].author)} to push the code"
        yield Notice(
            "code-not-pushed",
            f"this clone lacks commit {(missing[0].commit or '')[:7]}, which the notes cite; {advice}",
        )
    on_branch = [oid for oid in here if "not-on-branch" not in cited[oid].flags]
    if unpushed := history.beyond(view.repo, on_branch, "--remotes"):
        yield Notice(
            "code-not-pushed", f"{text.count(len(unpushed), 'commit')} cited here not on any remote; run `git push`"
        )


def remote_states(view: Viewpoint) -> list[dict[str, Any]]:
    """What is on record of each of the team's remotes."""
    return [
        StateFile(path).read() for path in view.repo.state_dir.glob("remote-*.json") if "personal-" not in path.name
    ]


def sharing_warnings(view: Viewpoint) -> Iterator[Notice]:
    if view.at_commit or not view.state.with_private:
        return
    states = remote_states(view)
    if not states and not history.remote_names(view.repo):
        return
    pushed, pulled = (
        max((state[key] for state in states if isinstance(state.get(key), int)), default=0)
        for key in ("pushed_at", "pulled_at")
    )
    trees = [str(mapping(state.get("pushed")).get("local")) for state in states]
    if unpushed := view.log.count_written_since(pushed, kinds.NOTES, view.repo.author, trees):
        yield Notice("unpushed-notes", f"{text.count(unpushed, 'note')} not pushed; run `cairn push`")
    if pulled and clock.now() - pulled > clock.DAY:
        yield Notice("last-pull", f"the last pull was {clock.age(pulled)}; run `cairn pull`")
