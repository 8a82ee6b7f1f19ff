"""The boundary: a local tree as others may see it, and their changes brought back without disturbing the rest."""

from functools import cached_property
from typing import NamedTuple

from cairn import text
from cairn.git.records import Entry, Files
from cairn.memory import directory, merge, notation
from cairn.memory.privacy import Privacy
from cairn.memory.snapshots import History
from cairn.memory.store import Memory

# The paths and frontmatter names by which an index line could refer to a held file.
_Hidden = tuple[set[str], set[str]]


class View(NamedTuple):
    files: Files
    held: dict[str, str]  # path to reason


class Boundary:
    def __init__(self, memory: Memory, history: History, personal: bool = False) -> None:
        self._memory = memory
        self._objects = memory.repo.objects
        self._history = history
        self.privacy = Privacy(memory.project, personal)
        for entry in self._current.values():
            self.privacy.withhold(entry)

    @cached_property
    def _current(self) -> Files:
        return self._memory.files(self._history.tip)

    @cached_property
    def _last_versions(self) -> Files:
        """The newest version of every file that was ever here, deleted ones too."""
        found: Files = {}
        newer = None
        for snapshot in self._history.own_line():
            found = {path: old for path, old, _ in self._objects.diff(snapshot.tree, newer) if old} | found
            newer = snapshot.tree
        return found

    @cached_property
    def held_today(self) -> dict[str, str]:
        """The files that are personal now, or were when they were deleted. No earlier version of one leaves."""
        judged = ((path, self.privacy.reason_to_hold(path, entry)) for path, entry in self._last_versions.items())
        return {path: reason for path, reason in judged if reason}

    def _became_personal(self, path: str, entry: Entry) -> bool:
        personal = (self._last_versions[each] for each in self.held_today)
        return path not in self._current and any(self.privacy.resembles(entry, each) for each in personal)

    def view(self, files: Files, theirs: Files, is_past: bool = False) -> View:
        """What may leave of a tree. Where a file is held back, the copy in `theirs` is left as it is."""
        current = self._current
        held = {path: reason for path, reason in self.held_today.items() if path in files or path not in current}
        for path, entry in files.items():
            if reason := self.privacy.reason_to_hold(path, entry):
                held[path] = reason
            elif self._became_personal(path, entry):
                held[path] = "became a personal file under another name"
        for path in directory.clashes(sorted(files.keys() - held.keys(), key=lambda path: (path not in theirs, path))):
            held[path] = "differs from another file only in letter case"
        shown = {path: entry for path, entry in theirs.items() if path in held}
        hidden = self._hidden(held, files)
        for path, entry in files.items():
            if path in held:
                continue
            if notation.is_index(path):
                shown[path] = self._index_view(entry, hidden, theirs.get(path))
            else:
                shown[path] = self.privacy.masked(entry)
            if is_past and entry != current.get(path) and shown[path] != theirs.get(path):
                shown[path] = self.privacy.masked_as_of_today(shown[path])
        return View(shown, held)

    def _hidden(self, held: dict[str, str], files: Files) -> _Hidden:
        paths = set() if self.privacy.personal else held.keys() | self.held_today.keys()
        versions = [side[path] for side in (files, self._last_versions) for path in paths if path in side]
        return paths, {name for entry in versions for name in self.privacy.read(entry).names}

    def _visible(self, entries: list[str], hidden: _Hidden) -> list[str]:
        """Without the entries for held files, and whatever is nested under those."""
        kept, depth = [], None
        for entry in entries:
            indent = len(entry) - len(entry.lstrip(" \t"))
            if depth is None or indent <= depth or not entry.strip():
                depth = indent if self._is_hidden(entry, hidden) else None
                kept += [entry] if depth is None else []
        return kept

    def _is_hidden(self, entry: str, hidden: _Hidden) -> bool:
        linked = (name for target in notation.targets(entry) for name in (target, f"{target}.md"))
        return notation.refers_to(entry, *hidden) or any(map(self.privacy.matches_pattern, linked))

    def _index_view(self, entry: Entry, hidden: _Hidden, theirs: Entry | None) -> Entry:
        # Masking comes first, because a secret or a private span can cover several lines.
        own = notation.entries(self.privacy.mask(self.privacy.read(entry).content or ""))
        shown = "".join(self._visible(own, hidden))
        published = self.privacy.read(theirs).content or "" if theirs else ""
        others = "".join(self._visible(notation.entries(published), hidden))
        if theirs and others != published:
            # Their lines for a file that is personal here are theirs to keep.
            return (
                theirs
                if shown == others
                else self.privacy.rewritten(entry, merge.merge_index(others, shown, published))
            )
        return self.privacy.rewritten(entry, shown)

    def overlay(self, local: Files, seen: View, wanted: Files) -> tuple[Files, list[str]]:
        """The local tree after its view changes from `seen` to `wanted`, and the paths that had to be left alone."""
        result, refused = dict(local), []
        hidden = self._hidden(seen.held, local)
        # Once a personal file is deleted here, the team's file of that name arrives with its own index line.
        revived = {path for path in wanted if path in seen.held and path not in local}
        for path in sorted(seen.files.keys() | wanted.keys()):
            entry = wanted.get(path)
            unchanged = entry == seen.files.get(path) and (path in local or entry is None)
            if unchanged and not (revived and notation.is_index(path)):
                continue
            if path in seen.held and (path in local or self.privacy.matches_pattern(path)):
                if entry and entry != seen.files.get(path):
                    refused.append(path)
                continue
            if notation.is_index(path) and path in local:
                entry = self._index_overlay(local[path], hidden, revived, entry)
            elif entry and (content := self.privacy.read(entry).content):
                entry = self.privacy.rewritten(entry, self.privacy.unmask(content))
            if entry:
                result[path] = entry
            else:
                result.pop(path, None)
        for path in directory.clashes(sorted(result, key=lambda path: (path not in local, path))):
            if path not in local:
                refused.append(path)
                del result[path]
        return result, refused

    def _index_overlay(self, local: Entry, hidden: _Hidden, revived: set[str], wanted: Entry | None) -> Entry | None:
        own = notation.entries(self.privacy.mask(self.privacy.read(local).content or ""))
        own = [each for each in own if not notation.refers_to(each, revived)]
        incoming = text.as_text(self._objects.blob(wanted.oid)) if wanted else ""
        if incoming is None:
            return local
        kept = self._visible(own, hidden)
        present = {path for path in hidden[0] if path in self._current}
        merged = "".join(each for each in notation.entries(incoming) if not notation.refers_to(each, present))
        if kept != own:
            merged = merge.merge_index("".join(kept), "".join(own), merged, ours_first=True)
        return self.privacy.rewritten(wanted or local, self.privacy.unmask(merged)) if wanted or merged else None
