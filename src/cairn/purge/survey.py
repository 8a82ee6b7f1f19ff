"""Every version of every memory file that a clone has: what a purge chooses from, and where it finds lookalikes."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cairn.base import private_spans
from cairn.base.errors import CairnError
from cairn.clone import tombstones
from cairn.clone.tombstones import Purged, Version
from cairn.git.records import Entry, Files
from cairn.memory import directory, merge, notation
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory

_SOURCES_COMPARED = 40


class Lookalike(NamedTuple):
    """A file that may hold purged text, but that the purge did not list."""

    agent: str
    path: str
    likeness: str
    versions: list[str]  # blob ids of those that the team does not have
    is_live: bool
    is_held: bool  # whether it is the live version that the team does not have
    is_published: bool


class IndexEntry(NamedTuple):
    index_path: str
    text: str

    @property
    def digest(self) -> str:
        return tombstones.entry_digest(self.index_path, self.text)


class Survey:
    def __init__(self, memory: Memory, tips: Iterable[str]) -> None:
        self._memory = memory
        self._objects = memory.repo.objects
        self._readings = memory.keeper.readings
        self._masks = memory.keeper.masks()
        self.live, self.unread = self._live_files()
        # Who first saved each version. The newest come first.
        self.authors = {self._version(path, entry): memory.repo.author for path, entry in self.live.items()}
        self.on_team: set[Version] = set()
        snapshots: dict[str, Snapshot] = {}
        for tip in tips:
            snapshots |= History(memory.repo, tip, memory.ref).by_commit
        for snapshot in snapshots.values():
            self._note_versions(snapshot, [snapshots[parent] for parent in snapshot.parents])

    def _note_versions(self, snapshot: Snapshot, parents: list[Snapshot]) -> None:
        before = parents[0].tree if parents else None
        is_merge = len(parents) > 1
        for path, _, entry in self._objects.diff(before, snapshot.tree):
            if entry is None:
                continue
            version = self._version(path, entry)
            if not is_merge or version not in self.authors:
                self.authors[version] = snapshot.author
            if snapshot.published == "team":
                self.on_team.add(version)

    def _live_files(self) -> tuple[Files, Collection[str]]:
        """With what was purged; and the paths that cannot be read, whether or not an earlier version stands in."""
        memory = self._memory
        try:
            scan = directory.scan(memory.directory)
        except (CairnError, OSError):
            known = memory.files(memory.latest())
            unread = known.keys() if memory.has_directory() else ()
            return known, unread
        readable = directory.store(memory.repo, memory.directory, scan)
        stand_ins = memory.stand_ins(scan)
        return stand_ins | readable, {*stand_ins, *scan.unread}

    def _version(self, path: str, entry: Entry) -> Version:
        return Version(path, entry.oid, self._objects.size(entry.oid))

    def masked(self, version: Version) -> Version:
        """As the team would get it."""
        return self._version(version.path, self._masks.masked(Entry(version.blob)))

    @cached_property
    def files(self) -> list[Version]:
        return [version for version in self.authors if not notation.is_index(version.path)]

    @cached_property
    def index_entries(self) -> dict[IndexEntry, bool]:
        """Each entry that an index has had, and whether the team has had it."""
        entries: dict[IndexEntry, bool] = {}
        for version in self.authors:
            if not notation.is_index(version.path):
                continue
            is_on_team = version in self.on_team
            for text in notation.entries(self._readings.of(version.blob).content or ""):
                entry = IndexEntry(version.path, text)
                entries[entry] = is_on_team or entries.get(entry, False)
        return entries

    def masked_entry(self, entry: str) -> str:
        return self._masks.mask(entry)

    def unmasked_forms(self, purged: Purged) -> tuple[list[Version], list[str]]:
        """The versions, and digests of entries, that were purged as the team saw them: with their secrets masked.

        One with a private span is not among them: it has words that the purger never saw.
        """
        versions = [version for version in self.files if self._is_unmasked_version(version, purged)]
        entries = [entry.digest for entry in self.index_entries if self._is_unmasked_entry(entry, purged)]
        return versions, entries

    def _is_unmasked_version(self, version: Version, purged: Purged) -> bool:
        return (
            not purged.has_version(version.path, version.blob)
            and self._is_purged_when_masked(version, purged)
            and not private_spans.find(self._readings.of(version.blob).content or "")
        )

    def _is_unmasked_entry(self, entry: IndexEntry, purged: Purged) -> bool:
        return (
            not purged.has_entry(entry.index_path, entry.text)
            and purged.has_entry(entry.index_path, self.masked_entry(entry.text))
            and not private_spans.find(entry.text)
        )

    def has_any_of(self, purged: Purged) -> bool:
        return any(
            purged.has_version(version.path, version.blob) or self._is_purged_when_masked(version, purged)
            for version in self.files
        )

    def _is_purged_when_masked(self, version: Version, purged: Purged) -> bool:
        may_be = bool(purged.anywhere) or tombstones.digest(version.path) in purged.names
        return may_be and purged.has_version(version.path, self.masked(version).blob)

    def lookalikes(self, purged: Purged, names: frozenset[str]) -> list[Lookalike]:
        """What is like the purged versions, or has one of the names, which are digests."""
        sources = [version for version in self.files if purged.has_version(version.path, version.blob)]
        names |= {tombstones.digest(version.path) for version in sources}
        kept = [version for version in self.files if not purged.has_version(version.path, version.blob)]
        if not sources:
            # This clone never had the file, and what the team has under its name may well be a later one.
            kept = [version for version in kept if not self._is_published(version, purged)]
        named = [version for version in kept if tombstones.digest(version.path) in names]
        # Without a purged version to compare with, another of the same file is the best guide to its renames.
        compared = _spread(sources or named)
        alike: dict[str, list[Version]] = {}
        likeness: dict[str, str] = {}
        for version in kept:
            if how_alike := self._likeness(version, names, purged, compared):
                alike.setdefault(version.path, []).append(version)
                likeness.setdefault(version.path, how_alike)
        return [self._describe(path, likeness[path], alike[path], purged) for path in sorted(alike)]

    def _likeness(self, version: Version, names: frozenset[str], purged: Purged, sources: list[Version]) -> str | None:
        if tombstones.digest(version.path) in names:
            return "has a version that the purge did not list"
        original = merge.original_of(version.path)
        if tombstones.digest(original) in names:
            return f"is a conflict copy of {original}"
        for source in sources:
            if self._readings.are_alike(version.blob, source.blob):
                relation = "has the content of" if version.blob == source.blob else "is much like"
                return f"{relation} {source.path}"
        if purged.contents and self.masked(version).blob in purged.contents and not sources:
            return "has the content of a purged file"
        return None

    def _describe(self, path: str, likeness: str, versions: list[Version], purged: Purged) -> Lookalike:
        unpublished = [version.blob for version in versions if not self._is_published(version, purged)]
        live = self.live[path].oid if path in self.live else None
        return Lookalike(
            self._memory.agent,
            path,
            likeness,
            unpublished,
            is_live=any(version.blob == live for version in versions),
            is_held=live in unpublished,
            is_published=len(unpublished) < len(versions),
        )

    def _is_published(self, version: Version, purged: Purged) -> bool:
        forms = (form for form in (version, self.masked(version)) if not purged.has_version(form.path, form.blob))
        return any(form in self.on_team for form in forms)

    @cached_property
    def has_illegible_index(self) -> bool:
        indexes = filter(notation.is_index, [*self.unread, *self.live])
        return any(index in self.unread or not self._readings.of(self.live[index].oid).is_legible for index in indexes)

    def unpublished_mentions(self, path: str, purged: Purged) -> Iterator[str]:
        """The live index entries that refer to a path, are not purged, and are new to the team."""
        references = notation.References([path])
        for index in filter(notation.is_index, self.live):
            for entry in notation.entries(self._readings.of(self.live[index].oid).content or ""):
                if references.are_in(entry) and not purged.has_entry(index, entry):
                    masked = self.masked_entry(entry)
                    if purged.has_entry(index, masked) or not self.index_entries.get(IndexEntry(index, masked)):
                        yield entry


def _spread(versions: list[Version]) -> list[Version]:
    """A bounded sample of a file's whole life."""
    return versions[:: len(versions) // _SOURCES_COMPARED + 1]
