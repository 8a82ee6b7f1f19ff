"""Build the commits that publish this clone's memory snapshots, filtered by today's rules."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from cairn.base import masking
from cairn.git.records import Entry, Files
from cairn.memory import changes, snapshots
from cairn.memory.changes import Change
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary, Held
from cairn.sharing import authorship, co_users, memory_pull, swallowed
from cairn.sharing.progress import Progress
from cairn.sharing.remote import Remote


@dataclass
class Published:
    agent: str
    tip: str | None = None  # None when the remote lacks nothing
    snapshots: list[Snapshot] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    # By path, the lines that only the earlier snapshots hold, and that are published with them.
    in_history: dict[str, list[str]] = field(default_factory=dict)
    held: list[Held] = field(default_factory=list)
    held_lines: list[str] = field(default_factory=list)  # of the index, other than the held files' own
    left_published: list[str] = field(default_factory=list)
    masked: list[str] = field(default_factory=list)
    # What needs consent.
    overridden: list[str] = field(default_factory=list)
    shared_with: list[str] = field(default_factory=list)


class Publication:
    """One memory's part of a push. Our tip has already taken in theirs."""

    def __init__(self, memory: Memory, remote: Remote, our_tip: str, their_tip: str | None) -> None:
        self._memory = memory
        self._remote = remote
        self._progress = Progress(memory, remote)
        self._ours = snapshots.at(memory.repo, our_tip, memory.ref)
        self._theirs = snapshots.at(memory.repo, their_tip, memory_pull.origin(remote)) if their_tip else None
        self._local = memory.files(self._ours)
        self._there = memory.files(self._theirs)
        self._boundary = Boundary(memory, self._local, remote.personal)
        view = self._boundary.view(self._local, self._there).files
        self._swallowed = self._masked_by_first_release(view)
        self._final = self._keeping_masks(view)
        self.report = Published(memory.agent)

    def prepare(self) -> Published:
        """Builds the commits, and moves no ref."""
        self._report_holds()
        if self._final == self._there and not self._has_new_holds() and not self._has_deliberate_snapshots():
            return self.report
        their_commit = self._theirs.commit if self._theirs else None
        theirs = History(self._memory.repo, their_commit, memory_pull.origin(self._remote))
        tip = self._build_on(theirs)
        if tip is not None and tip is not theirs.tip:
            self.report.tip = tip.commit
            self._report_changes(theirs)
        return self.report

    def preview(self) -> Published:
        """As `prepare`, with every line that would leave."""
        report = self.prepare()
        if report.tip:
            report.changes = changes.with_patches(self._memory.repo, self._there, self._final)
            report.in_history = _only_in_history(self._memory, report.snapshots, self._there, self._final)
        return report

    def _report_holds(self) -> None:
        standing = self._boundary.standing
        self.report.held = self._boundary.listing(self._there)
        self.report.held_lines = self._boundary.other_held_lines(self._there)
        kept_there = standing.keys() & self._there.keys() & self._local.keys()
        self.report.left_published = sorted(path for path in kept_there if standing[path].cause != "unreadable")

    def _report_changes(self, theirs: History) -> None:
        memory, report, final = self._memory, self.report, self._final
        report.changes = changes.between(self._there, final)
        written = [change.path for change in report.changes if change.path in final]
        report.masked = [path for path in written if masking.MASK.search(self._content(final[path]))]
        report.overridden = authorship.overridden(memory, theirs, self._there, final)
        report.overridden += [
            f"replaces the part of {path} that a clone on cairn 0.1 masked, and may have changed"
            for path in self._swallowed
            if final.get(path) != self._there[path]
        ]
        report.shared_with = [user for user in co_users.of(memory) if user not in self._progress.consented]

    def _content(self, entry: Entry) -> str:
        return self._memory.keeper.readings.of(entry.oid).content or ""

    def _build_on(self, theirs: History) -> Snapshot | None:
        """The remote's tip after the push."""
        memory = self._memory
        tip, has_their_tip = self._replay(History(memory.repo, self._ours.commit, memory.ref), theirs)
        unjoined = None if has_their_tip else theirs.tip
        if unjoined or memory.files(tip) != self._final or (tip is theirs.tip and self._has_new_holds()):
            # The rules changed, or the two histories met by way of another remote.
            parents = [parent for parent in (tip, unjoined) if parent]
            return self._publish(memory.draft("auto")._replace(view_of=self._ours.local_name), self._final, parents)
        return tip

    def note_pushed(self) -> None:
        self._progress.note_offered(self._ours)
        self._progress.note_consent(self.report.shared_with)
        # A view under a new id is not in our history yet, so the next pull has to take it in.
        published = self.report.snapshots
        if published and not published[-1].view_of:
            self._progress.note_taken(published[-1].commit, self._ours.commit, self._boundary, self._local)

    def _masked_by_first_release(self, view: Files) -> Files:
        """What the remote's files are without the masks that version 0.1 put over mentions of the private tag."""
        if self._theirs is None:
            return {}
        whole = swallowed.put_back(self._memory, self._boundary.masks, self._theirs.commit, self._there, view)
        return {path: entry for path, entry in whole.items() if entry != self._there[path]}

    def _keeping_masks(self, files: Files) -> Files:
        return files | {path: self._there[path] for path, whole in self._swallowed.items() if files.get(path) == whole}

    def _has_deliberate_snapshots(self) -> bool:
        """They are published even if the files are as the remote has them: they may have a label, or a past."""
        offered = self._progress.offered
        line = snapshots.own_line(self._memory.repo, self._ours.commit, self._memory.ref)
        unoffered = itertools.takewhile(lambda snapshot: snapshot.id != offered, line)
        return any(snapshot.is_deliberate for snapshot in unoffered)

    def _held_from_team(self) -> tuple[str, ...]:
        """The user's other machines have to hold these too, whatever their own rules."""
        if not self._remote.personal:
            return ()
        standing = self._boundary.holds.standing()
        leaving = sorted(standing.keys() & self._final.keys())
        return tuple(path for path in leaving if standing[path].cause != "unreadable")

    def _has_new_holds(self) -> bool:
        known_there = self._theirs.held if self._theirs else ()
        return bool(set(self._held_from_team()).difference(known_there))

    def _replay(self, ours: History, theirs: History) -> tuple[Snapshot | None, bool]:
        """Publish each new snapshot on the base that it was taken on. Returns the last, and if it has their tip."""
        memory = self._memory
        line = list(ours.own_line())
        unpublished = list(itertools.takewhile(lambda snapshot: snapshot.id not in theirs.by_id, line))
        tip = theirs.by_id[line[len(unpublished)].id] if len(unpublished) < len(line) else None
        base = memory.files(tip)
        has_their_tip = tip is theirs.tip
        stayed_private = bool(unpublished) and not tip
        for snapshot in reversed(unpublished):
            parents = [tip] if tip else []
            if taken := theirs.by_id.get(snapshot.merged or ""):
                base = memory.files(taken)
                has_their_tip = has_their_tip or taken is theirs.tip
                parents = [taken] if tip is None or tip in theirs.ancestors(taken) else [tip, taken]
            is_repeat = ours.by_id[snapshot.id] is not snapshot
            is_merge = len(parents) > 1
            if not is_merge:
                tip = parents[0] if parents else None
                if is_repeat:
                    continue
            previous = memory.files(parents[-1]) if parents else {}
            files = self._keeping_masks(self._boundary.past_view(snapshot, base, previous))
            # A label on a change that stays private may well describe it, so it stays too.
            shows_nothing = not is_merge and files == previous
            before = ours.parent(snapshot)
            if not before or before.tree != snapshot.tree:
                stayed_private = shows_nothing and not taken
            if shows_nothing and (stayed_private or not (snapshot.message and files)):
                continue
            draft = snapshot._replace(id=snapshots.new_id(), view_of=snapshot.local_name) if is_repeat else snapshot
            tip = self._publish(draft, files, parents)
        return tip, has_their_tip

    def _publish(self, draft: Snapshot, files: Files, parents: list[Snapshot]) -> Snapshot:
        times = {path: moment for path, moment in (draft.file_times or {}).items() if path not in self._boundary.held}
        draft = draft._replace(
            published="personal" if self._remote.personal else "team",
            received=None,
            message=masking.clean(draft.message),
            file_times=times,
            held=self._held_from_team(),
        )
        snapshot = snapshots.write(self._memory.repo, draft, files, tuple(parent.commit for parent in parents))
        self.report.snapshots.append(snapshot)
        return snapshot


def _only_in_history(memory: Memory, published: list[Snapshot], there: Files, final: Files) -> dict[str, list[str]]:
    def lines(files: Files, path: str) -> Sequence[str]:
        return changes.lines_of(memory.repo, files, path) or ()

    passing: dict[str, list[str]] = {}
    for files in map(memory.files, published):
        for path, entry in files.items():
            if entry in (there.get(path), final.get(path)):
                continue
            known = {*lines(there, path), *lines(final, path)}
            passing.setdefault(path, []).extend(line.rstrip("\r\n") for line in lines(files, path) if line not in known)
    return {path: list(dict.fromkeys(unseen)) for path, unseen in passing.items() if unseen}
