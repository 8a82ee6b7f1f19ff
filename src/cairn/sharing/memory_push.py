"""Build the commits that publish this clone's memory snapshots, filtered by today's rules."""

import itertools
from dataclasses import dataclass, field

from cairn import masking
from cairn.git.records import Files, email_of, name_of
from cairn.memory import changes, notation, snapshots
from cairn.memory.changes import Change
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary
from cairn.sharing import memory_pull
from cairn.sharing.remote import Remote


@dataclass
class Published:
    agent: str
    tip: str | None = None  # None when the remote lacks nothing
    snapshots: list[Snapshot] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    # By path, the lines that only the earlier snapshots hold, and that are published with them.
    in_history: dict[str, list[str]] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)
    left_published: list[str] = field(default_factory=list)
    masked: list[str] = field(default_factory=list)
    overridden: list[str] = field(default_factory=list)


def prepare(memory: Memory, remote: Remote, ours: History, theirs: History, dry_run: bool) -> Published:
    """`ours` has already taken in `theirs`."""
    report = Published(memory.agent)
    if ours.tip is None:
        return report
    boundary = Boundary(memory, ours, remote.personal)
    there, local = memory.files(theirs.tip), memory.files(ours.tip)
    final = boundary.view(local, there)
    tip, reached = _replay(memory, boundary, ours, theirs, report)
    if (theirs.tip and not reached) or memory.files(tip) != final.files:
        # The rules changed, or the two histories met by way of another remote.
        parents = [each for each in (tip, None if reached else theirs.tip) if each]
        tip = _publish(memory, boundary, memory.draft("auto"), final.files, parents, report)
    if tip and tip is not theirs.tip:
        report.tip = tip.commit
    report.changes = (
        changes.with_patches(memory.repo, there, final.files) if dry_run else changes.between(there, final.files)
    )
    report.in_history = _only_in_history(memory, report.snapshots, there, final.files) if dry_run else {}
    report.held = {path: reason for path, reason in final.held.items() if path in local}
    report.left_published = sorted(report.held.keys() & there.keys())
    for change in report.changes:
        if change.path in final.files and masking.MASK.search(
            boundary.privacy.read(final.files[change.path]).content or ""
        ):
            report.masked.append(change.path)
    report.overridden = _overridden(memory, theirs, there, final.files)
    return report


def _replay(
    memory: Memory, boundary: Boundary, ours: History, theirs: History, report: Published
) -> tuple[Snapshot | None, bool]:
    """Publish each new snapshot on the base that it was taken on. Returns the last, and whether it has their tip."""
    line = list(ours.own_line())
    unpublished = list(itertools.takewhile(lambda snapshot: snapshot.id not in theirs.by_id, line))
    tip = theirs.by_id[line[len(unpublished)].id] if len(unpublished) < len(line) else None
    base, reached = memory.files(tip), tip is theirs.tip
    stayed_private = bool(unpublished) and not tip
    for snapshot in reversed(unpublished):
        parents = [tip] if tip else []
        if taken := theirs.by_id.get(snapshot.merged or ""):
            base, reached = memory.files(taken), reached or taken is theirs.tip
            parents = [taken] if tip is None or tip in theirs.ancestors(taken) else [tip, taken]
        if ours.by_id[snapshot.id] is not snapshot and len(parents) < 2:
            tip = next(iter(parents), None)
            continue
        files = boundary.view(memory.files(snapshot), base, is_past=True).files
        before = ours.parent(snapshot)
        # A label on a change that stays private may well describe it, so it stays too.
        shows_nothing = len(parents) < 2 and files == memory.files(next(iter(parents), None))
        if not before or before.tree != snapshot.tree:
            stayed_private = shows_nothing and not taken
        if shows_nothing and (stayed_private or not (snapshot.message and files)):
            tip = next(iter(parents), None)
            continue
        draft = snapshot if ours.by_id[snapshot.id] is snapshot else snapshot._replace(id=snapshots.new_id())
        tip = _publish(memory, boundary, draft, files, parents, report)
    return tip, reached


def _only_in_history(memory: Memory, published: list[Snapshot], there: Files, final: Files) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for files in map(memory.files, published):
        for path in (path for path in files if files[path] not in (there.get(path), final.get(path))):
            known = {line for side in (there, final) for line in changes.lines_of(memory.repo, side, path) or ()}
            new = [
                line.rstrip("\r\n") for line in changes.lines_of(memory.repo, files, path) or () if line not in known
            ]
            found[path] = list(dict.fromkeys([*found.get(path, ()), *new]))
    return {path: lines for path, lines in found.items() if lines}


def _publish(
    memory: Memory, boundary: Boundary, draft: Snapshot, files: Files, parents: list[Snapshot], report: Published
) -> Snapshot:
    audience = "personal" if boundary.privacy.personal else "team"
    times = {path: moment for path, moment in (draft.file_times or {}).items() if path not in boundary.held_today}
    draft = draft._replace(published=audience, received=None, message=masking.clean(draft.message), file_times=times)
    report.snapshots.append(snapshots.write(memory.repo, draft, files, tuple(each.commit for each in parents)))
    return report.snapshots[-1]


def _overridden(memory: Memory, theirs: History, there: Files, final: Files) -> list[str]:
    """Other authors' work that the push would delete or roll back."""
    changed = {path for path in there if there[path] != final.get(path)}
    me = email_of(memory.repo.author)
    found = []
    for path, author in sorted(memory_pull.last_authors(memory, theirs, changed).items()):
        if email_of(author) == me:
            continue
        if path not in final:
            found.append(f"deletes {path}, last changed by {name_of(author)}")
        elif _was(memory, theirs, path, final) and not (
            notation.is_index(path) and _only_adds(memory, path, there, final)
        ):
            found.append(f"rolls back {path}, last changed by {name_of(author)}")
    return found


def _was(memory: Memory, history: History, path: str, files: Files) -> bool:
    return any(memory.files(snapshot).get(path) == files[path] for snapshot in history.by_commit.values())


def _only_adds(memory: Memory, path: str, before: Files, after: Files) -> bool:
    old, new = (set(changes.lines_of(memory.repo, side, path) or ()) for side in (before, after))
    return old <= new
