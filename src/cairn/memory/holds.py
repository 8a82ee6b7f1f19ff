"""Which memory files stay home. A rule decides that once; after that only a person's release does."""

import fnmatch
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, get_args

from cairn.base import limits
from cairn.clone.project import Project
from cairn.git.records import Entry, Files
from cairn.memory import masks, merge, notation
from cairn.memory.readings import Readings
from cairn.memory.record import Cause, Hold, Record, Release
from cairn.memory.snapshots import Snapshot

_UNSCANNABLE = "cannot be scanned for secrets"
MATCHES = "matches a `private` pattern"
_VERSIONS_COMPARED = 10
_VERSIONS_KEPT = 1000
_NAMES_KEPT = 10
_MOST_OUTLINED_WORDS = 5000
_LAPSED = Release(None, [])


class _HeldVersion(NamedTuple):
    path: str
    hold: Hold
    blob: str


class Holds:
    """The rules of today, over a directory's record. Changes are kept if that is open for editing."""

    def __init__(
        self, project: Project, record: Record, readings: Readings, team_tips: Callable[[], list[Snapshot]]
    ) -> None:
        self._project = project
        self._team_tips = team_tips
        self._record = record
        self._readings = readings
        readings.remembered |= record.outlines
        patterns = [fnmatch.translate(_normal(pattern)) for pattern in project.config["private"]]
        self._patterns = re.compile("|".join(patterns)) if patterns else None

    def matches_pattern(self, path: str) -> bool:
        """As in `.gitignore`, a pattern matches a file or a folder at any depth; here, in any letter case."""
        if self._patterns is None:
            return False
        parts = _normal(merge.original_of(path)).split("/")[-limits.TREE_DEPTH :]
        runs = ("/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end))
        return any(map(self._patterns.match, runs))

    def standing(self, personal: bool = False) -> dict[str, Hold]:
        """The paths that are held, whether or not a file is there now."""
        holds = self._record.holds.items()
        return {path: hold for path, hold in holds if hold.by_name and self._applies(hold.cause, personal)}

    def objection(self, path: str, entry: Entry, personal: bool = False) -> str | None:
        """Why this version may not leave, by today's rules alone."""
        if self._readings.of(entry.oid).content is None:
            return _UNSCANNABLE
        for cause, reason in self._objections(path, entry):
            if self._applies(cause, personal):
                return reason
        return None

    def obstacle_to_release(self, path: str, entry: Entry | None) -> str | None:
        """A release overrides a file's type, but not a pattern, and not what cairn cannot judge."""
        if self.matches_pattern(path):
            return MATCHES
        return dict(self._objections(path, entry)).get("unreadable") if entry else None

    def was_ever_held(self, path: str, entry: Entry) -> bool:
        """Whether an earlier version may be from a time when it was held, under this name or another."""
        known = self._record.holds.keys() | self._record.released.keys()
        if notation.is_index(path):
            mentions = notation.References(known)
            if any(map(mentions.are_in, notation.lines(self._readings.of(entry.oid).content or ""))):
                return True
        return path in known or any(self._readings.are_alike(entry.oid, held.blob) for held in self._held_versions())

    def review(self, files: Files, before: Files | None = None) -> None:
        """Record the holds that a tree calls for. Given `before`, only the files that differ from it are read."""
        if not files:
            return
        changed = {path: entry for path, entry in files.items() if before is None or before.get(path) != entry}
        for path in self._record.released.keys() - files.keys():
            self._record.released[path] = _LAPSED  # a later file of that name is another matter
        if self._record.was_damaged:
            self._record.was_damaged = False
            self.hold_unpublished(files, "pattern", "may have been held back, by a list that was damaged")
        for path, entry in files.items():
            if path in changed or self.matches_pattern(path):
                self.judge(path, entry)
        is_first_snapshot = before == {}
        if not is_first_snapshot:  # which cannot tell yet which files the team has
            self._hold_derived(changed, before or {})

    def _hold_derived(self, changed: Files, before: Files) -> None:
        for path, entry in changed.items():
            if source := self._held_source(path, entry, before.get(path)):
                is_same_file = source.path == path
                reason = source.hold.reason if is_same_file else f"is much like {source.path}, which was held back"
                self.hold(path, source.hold.cause, reason, [entry.oid])

    def judge(self, path: str, entry: Entry) -> None:
        """Hold a file if the rules object to it, and keep a standing hold up to date."""
        if self._readings.of(entry.oid).spans:
            self._record.had_spans.add(path)
        if self._readings.of(entry.oid).unshared_types - {"user"}:
            self._accept_the_teams_types(path, entry)
        held = self._record.holds.get(path)
        objection = next(self._objections(path, entry), None)
        if objection:
            cause, reason = objection
            self.hold(path, cause, reason, [entry.oid])
        elif held and held.cause == "unreadable":
            del self._record.holds[path]
        elif held and held.by_name:
            self.hold(path, held.cause, held.reason, [entry.oid])

    def _accept_the_teams_types(self, path: str, entry: Entry) -> None:
        held = self._record.holds.get(path)
        if not (held and held.by_name) and self._release_of(path) == _LAPSED:
            # It may be the team's file coming back, but only if it is like what the team still has.
            for published in self._on_team(path):
                if self._readings.are_alike(entry.oid, published):
                    self.accept_types(path, published)
        if entry.oid in self._on_team(path):
            self.accept_types(path, entry.oid)  # it is the team's own file, word for word
            # A hold that saw other text stands, since the index may still speak of that.
            if held and held.cause == "type" and set(held.versions) <= {entry.oid}:
                self._record.holds[path] = held._replace(by_name=False)

    def hold(self, path: str, cause: Cause, reason: str, versions: list[str], by_name: bool = True) -> None:
        newest = versions[0] if versions else None
        names = self._readings.of(newest).names if newest else []
        if held := self._record.holds.get(path):
            if cause == "unreadable" and held.cause != cause and not held.by_name:
                return  # mending the file would lift nothing
            if _strength(held.cause) > _strength(cause):
                cause, reason = held.cause, held.reason
            versions = [*versions, *held.versions]
            names = [*names, *held.names]
            by_name = by_name or held.by_name
        if newest:
            self._remember_outline(newest)
        versions = list(dict.fromkeys(versions))[:_VERSIONS_KEPT]
        names = list(dict.fromkeys(names))[:_NAMES_KEPT]
        self._record.holds[path] = Hold(cause, reason, versions, names, by_name)

    def _remember_outline(self, blob: str) -> None:
        outline = self._readings.of(blob).outline
        if len(outline.words) <= _MOST_OUTLINED_WORDS:
            self._record.outlines[blob] = outline

    def hold_unpublished(self, files: Files, cause: Cause, reason: str) -> None:
        """Those of the files that the team does not have as they are."""
        for path, entry in files.items():
            published = [self._readings.of(blob).content or "" for blob in self._on_team(path)]
            content = self._readings.of(entry.oid).content or ""
            if not any(theirs == content or masks.is_masked_form(theirs, content) for theirs in published):
                self.hold(path, cause, reason, [entry.oid])

    def accept_types(self, path: str, published: str) -> None:
        """The file came from the team, so the type that it has there is evidently a shared one."""
        types = self._readings.of(published).unshared_types - {"user"}
        release = self._record.released.get(path, Release(None, []))
        if not types <= set(release.types):
            self._record.released[path] = release._replace(types=sorted({*types, *release.types}))

    def adopt(self, files: Files) -> None:
        """What the user's other machine holds back from the team, unless they have released it here."""
        for path in files.keys() - self._record.released.keys():
            self.hold(path, "pattern", "was held back on your other machine", [files[path].oid])

    def release(self, path: str, entry: Entry | None) -> None:
        self._record.holds.pop(path, None)
        if entry:
            self._record.released[path] = Release(entry.oid, sorted(self._readings.of(entry.oid).unshared_types))
        else:
            self._record.released[path] = Release(None, [])

    def give_up_names(self, paths: Iterable[str]) -> None:
        """The held file is gone, and the team's file of that name has taken its place."""
        for path in self._record.holds.keys() & set(paths):
            self._record.holds[path] = self._record.holds[path]._replace(by_name=False)

    def _release_of(self, path: str) -> Release | None:
        return self._record.released.get(path) or self._record.released.get(merge.original_of(path))

    def _applies(self, cause: Cause, personal: bool) -> bool:
        if personal:
            return cause == "purge"
        return cause != "user" or not self._project.config["share_user_memory"]

    def _objections(self, path: str, entry: Entry) -> Iterator[tuple[Cause, str]]:
        """The strongest first."""
        if self.matches_pattern(path):
            yield "pattern", MATCHES
        reading = self._readings.of(entry.oid)
        release = self._release_of(path)
        types = reading.unshared_types.difference(release.types if release else ())
        if "user" in types:
            yield "user", "is of type user"
        if others := sorted(types - {"user"}):
            yield "type", f"is of type `{others[0]}`, and only project, feedback and reference are shared"
        if reading.content is None:
            yield "unreadable", _UNSCANNABLE
        elif notation.is_index(path) and reading.size > limits.MEMORY_INDEX_BYTES:
            yield "unreadable", "is over the limit of 1 MiB for an index"
        elif reading.problem:
            yield "unreadable", reading.problem

    def _held_source(self, path: str, entry: Entry, earlier: Entry | None) -> _HeldVersion | None:
        """The held file that this one was renamed, copied or restored from."""
        held = self._record.holds.get(path)
        if notation.is_index(path) or (held and held.by_name and held.cause != "unreadable"):
            return None
        for source in self._held_versions(also=entry.oid):
            if not self._readings.are_alike(entry.oid, source.blob):
                continue
            allowed = self._allowed_versions(path)
            if entry.oid in allowed:
                return None
            if source.path == path and source.blob == entry.oid:
                return source
            # A file that was just as like it before has gained nothing from it.
            older = [*allowed, earlier.oid] if earlier else allowed
            if not any(self._readings.are_alike(blob, source.blob) for blob in older):
                return source
        return None

    def _allowed_versions(self, path: str) -> list[str]:
        """Those that the team has, and the one that was released."""
        versions = self._on_team(path)
        release = self._record.released.get(path)
        if release and release.version:
            versions.append(release.version)
        return versions

    def _held_versions(self, also: str | None = None) -> Iterator[_HeldVersion]:
        for path, hold in list(self._record.holds.items()):
            if hold.cause != "unreadable" and self._applies(hold.cause, personal=False):
                for number, blob in enumerate(hold.versions):
                    if number < _VERSIONS_COMPARED or blob == also:
                        yield _HeldVersion(path, hold, blob)

    def _on_team(self, path: str) -> list[str]:
        names = {path, merge.original_of(path)}
        return [files[name].oid for files in self._team_trees for name in names if name in files]

    @cached_property
    def _team_trees(self) -> list[Files]:
        return [self._project.repo.objects.files(tip.tree) for tip in self._team_tips()]


def _strength(cause: Cause) -> int:
    return get_args(Cause).index(cause)


def _normal(pattern: str) -> str:
    plain = unicodedata.normalize("NFC", pattern).casefold().replace("\\", "/")
    return plain.removeprefix("./").strip("/").replace("**/", "")
