"""The boundary: a local tree as others may see it, and their changes brought back without disturbing the rest."""

from functools import cached_property
from typing import NamedTuple

from cairn.base import limits, private_spans
from cairn.git.records import Entry, Files
from cairn.memory import directory, held_lines, holds, merge, notation
from cairn.memory.held_lines import Hidden
from cairn.memory.index_view import IndexView
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory

_ONLY_LINES = "is deleted but for its lines in the index, and"
_PERHAPS_LINES = "may have lines in an index that cannot be read, and"


class View(NamedTuple):
    files: Files
    held: dict[str, str]  # path to reason


class Held(NamedTuple):
    path: str
    reason: str
    entry: Entry | None  # None where there is no file to read, or only lines in the index
    can_be_released: bool  # False while a pattern matches it, or cairn cannot read it


class Overlaid(NamedTuple):
    files: Files
    refused: dict[str, str]  # the paths that had to be left alone, with the reason


class Boundary:
    """For the team, or for the user's own remote. Making one records the holds that the current files call for."""

    def __init__(self, memory: Memory, current: Files, personal: bool = False) -> None:
        self._memory = memory
        self._current = current
        self._readings = memory.keeper.readings
        self._scan = memory.scan()
        self._purged = memory.project.purged()
        self.personal = personal
        self.masks = memory.keeper.masks(personal)
        with memory.keeper.holding() as self.holds:
            self.holds.review(current)
        self.standing = self.holds.standing(personal)
        self._entries: dict[str, list[str]] = {}
        self._objections: dict[tuple[str, Entry], str | None] = {}
        # All that is held today, with the reason; also where no file is there.
        self.held = {path: hold.reason for path, hold in self.standing.items()}
        self.held |= self._held_in(current) | self._scan.unread

    def _held_in(self, files: Files) -> dict[str, str]:
        held = {}
        for path, entry in files.items():
            if (path, entry) not in self._objections:
                self._objections[path, entry] = self._objection(path, entry)
            if reason := self._objections[path, entry]:
                held[path] = reason
        return held

    def _objection(self, path: str, entry: Entry) -> str | None:
        return self._scan.why_unread(path) or self.holds.objection(path, entry, self.personal)

    def view(self, files: Files, theirs: Files) -> View:
        """What may leave of a tree. Where a file is held back, the copy in `theirs` is left as it is."""
        held = self.held | self._held_in(files)
        for path in theirs:
            if reason := self._scan.why_unread(path):
                held[path] = reason
        shown = {path: self.masks.masked(entry) for path, entry in files.items() if path not in held}
        for path, entry in shown.items():
            if entry != files[path] and (obstacle := self._once_masked(path, entry)):
                held[path] = obstacle
        staying = [path for path in theirs if path in held]
        leaving = sorted(shown.keys() - held.keys(), key=lambda path: (path not in theirs, path))
        for path in directory.clashes([*staying, *leaving]):
            held[path] = "differs from another file only in letter case"
        shown = {path: entry for path, entry in shown.items() if path not in held}
        for path in filter(notation.is_index, shown):
            shown[path] = self._index_view(path, held, files).outgoing(files[path], theirs.get(path))
        return View(shown | {path: entry for path, entry in theirs.items() if path in held}, held)

    def _once_masked(self, path: str, masked: Entry) -> str | None:
        if self._memory.repo.objects.size(masked.oid) > limits.MEMORY_FILE_BYTES:
            return "is over the limit of 10 MiB once its secrets are masked"
        if self._purged.has_version(path, masked.oid):
            return "is a purged version but for its private parts"
        return None

    def listing(self, theirs: Files | None = None) -> list[Held]:
        """What stays home, of the files and the index lines that are there now."""
        theirs = theirs or {}
        staying = []
        for path, reason in sorted(self.view(self._current, theirs).held.items()):
            entry = self._current.get(path)
            obstacle = self._scan.why_unread(path) or self.holds.obstacle_to_release(path, entry)
            if entry or path in self._scan.unread:
                staying.append(self._held_file(path, reason, entry, obstacle))
            elif self._entries_about(path, self._current) - self._entries_about(path, theirs):
                staying.append(Held(path, f"{_ONLY_LINES} {reason}", None, can_be_released=not obstacle))
            elif path in self.standing and self._has_illegible_index(self._current):
                staying.append(Held(path, f"{_PERHAPS_LINES} {reason}", None, can_be_released=not obstacle))
        return staying

    def _held_file(self, path: str, reason: str, entry: Entry | None, obstacle: str | None) -> Held:
        if obstacle:
            return Held(path, obstacle, entry, can_be_released=False)
        # The record tells this from the other holds whose cause is `pattern` only by its reason.
        if reason == holds.MATCHES:
            reason = "matched a `private` pattern earlier"
        return Held(path, reason, entry, can_be_released=path in self.standing)

    def other_held_lines(self, theirs: Files) -> list[str]:
        """The index entries that stay home though they are not a held file's own."""
        held = self.view(self._current, theirs).held
        entries = []
        for index in filter(notation.is_index, self._current.keys() - held.keys()):
            published = set(self._lines(theirs[index])) if index in theirs else set()
            for entry in self._index_view(index, held, self._current).withheld(self._current[index]):
                is_own = any(notation.is_entry_for(entry, index, path) for path in held)
                if not is_own and not published.issuperset(line.strip() for line in notation.lines(entry)):
                    entries.append(entry.strip())
        return entries

    def past_view(self, snapshot: Snapshot, theirs: Files, previous: Files) -> Files:
        """What may leave of an earlier snapshot. `previous` is what was published before it.

        Text that has been deleted since leaves only if someone asked for this snapshot. Otherwise the file stays as it
        was in `previous`.
        """
        files = self._memory.files(snapshot)
        shown = self.view(files, theirs).files
        for path, entry in files.items():
            if path not in shown or entry == self._current.get(path) or shown[path] == theirs.get(path):
                continue
            shown[path] = self.masks.without(shown[path], self._private_lines)
            if shown[path] == previous.get(path) or self._survives(path, shown[path], theirs, previous):
                continue
            if snapshot.is_deliberate and not self.holds.was_ever_held(path, entry):
                continue
            if path in previous:
                shown[path] = previous[path]
            else:
                del shown[path]
        return shown

    def _survives(self, path: str, entry: Entry, *published: Files) -> bool:
        """Whether each of a version's lines is in today's file, or is published already."""
        versions = [files[path] for files in published if path in files]
        if path in self._current:
            versions.append(self.masks.masked(self._current[path]))
        known = {line for version in versions for line in self._lines(version)}
        return bool(versions) and all(line in known or merge.is_stamp(line) for line in self._lines(entry) if line)

    def _lines(self, entry: Entry) -> list[str]:
        return [line.strip() for line in notation.lines(self._readings.of(entry.oid).content or "")]

    @cached_property
    def _private_lines(self) -> list[str]:
        contents = (self._readings.of(entry.oid).content or "" for entry in self._current.values())
        return [line for content in contents for line in private_spans.lines_inside(content)]

    def _index_view(self, index: str, held: dict[str, str], files: Files) -> IndexView:
        paths = (held.keys() & self.standing.keys()) if self.personal else held.keys()
        names = [name for hold in self.standing.values() for name in hold.names]
        names += [name for path in paths & files.keys() for name in self._readings.of(files[path].oid).names]
        hidden = Hidden(paths, names, self._held_text, self._is_out_of_sight)
        return IndexView(self.masks, self._readings, index, hidden, files.keys() - held.keys())

    @cached_property
    def _held_text(self) -> set[str]:
        return held_lines.telling(self.standing, self._current, lambda path: self._readings.of(self._current[path].oid))

    def _is_out_of_sight(self, path: str) -> bool:
        return not self.personal and (self.holds.matches_pattern(path) or bool(self._scan.why_unread(path)))

    def overlay(self, local: Files, seen: View, wanted: Files) -> Overlaid:
        """The local tree after its view changes from `seen` to `wanted`."""
        result = dict(local)
        refused = {}
        obstacles = {path: self._obstacle(path, local, seen, wanted) for path in seen.files.keys() | wanted.keys()}
        # Once a held file is deleted here, the team's file of that name arrives with its own index line.
        revived = {path for path in wanted if path in seen.held and not obstacles[path]}
        for path, obstacle in sorted(obstacles.items()):
            entry = wanted.get(path)
            is_changed = entry != seen.files.get(path)
            if not (is_changed or path in revived or (revived and notation.is_index(path))):
                continue
            if obstacle:
                if entry and is_changed:
                    refused[path] = obstacle
                continue
            if notation.is_index(path) and entry and self._readings.of(entry.oid).size > limits.MEMORY_INDEX_BYTES:
                refused[path] = "would be over the limit of 1 MiB for an index"
                continue
            if notation.is_index(path) and path in local:
                entry = self._incoming_index(path, local, seen, wanted, revived)
            elif entry:
                entry = self._unmasked(entry)
            if entry:
                result[path] = entry
            else:
                result.pop(path, None)
        for path in directory.clashes(sorted(result, key=lambda path: (path not in local, path))):
            if path not in local:
                refused[path] = "cannot stand beside a file of nearly the same name"
                del result[path]
        return Overlaid(result, refused)

    def _incoming_index(self, path: str, local: Files, seen: View, wanted: Files, revived: set[str]) -> Entry | None:
        held = {name: reason for name, reason in seen.held.items() if name not in revived}
        staying = {name for name in held if self._obstacle(name, local, seen, wanted)}
        return self._index_view(path, held, local).incoming(local[path], wanted.get(path), staying)

    def _unmasked(self, entry: Entry) -> Entry:
        content = self._readings.of(entry.oid).content
        return self.masks.rewritten(entry, self.masks.unmask(content)) if content else entry

    def _obstacle(self, path: str, local: Files, seen: View, wanted: Files) -> str | None:
        """Why a path cannot be written here."""
        if reason := self._scan.why_unwritable(path):
            return reason
        if path not in seen.held:
            return None
        if path in local or (not self.personal and self.holds.matches_pattern(path)):
            return seen.held[path]
        # The name is free again, unless our own lines about the held file would then be published or dropped.
        if path in wanted and self._has_illegible_index(local):
            return f"{_PERHAPS_LINES} {seen.held[path]}"
        if path in wanted and self._entries_about(path, local) - self._entries_about(path, wanted):
            return f"{_ONLY_LINES} {seen.held[path]}"
        return None

    def _has_illegible_index(self, local: Files) -> bool:
        return any(
            self._scan.why_unread(index) or not self._readings.of(local[index].oid).is_legible
            for index in filter(notation.is_index, [*self._scan.unread, *local])
        )

    def _entries_about(self, path: str, files: Files) -> set[str]:
        references = notation.References([path])
        about = set()
        for index in filter(notation.is_index, files):
            about |= {entry.strip() for entry in self._masked_entries(files[index].oid) if references.are_in(entry)}
        return about

    def _masked_entries(self, blob: str) -> list[str]:
        if blob not in self._entries:
            self._entries[blob] = notation.entries(self.masks.mask(self._readings.of(blob).content or ""))
        return self._entries[blob]
