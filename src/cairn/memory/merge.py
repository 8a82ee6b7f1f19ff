"""The three-way merge of memory trees. It never asks, writes no markers and drops nobody's words."""

import posixpath
import re
from collections import Counter
from typing import NamedTuple

from cairn.base import limits, patterns, text
from cairn.git.records import Entry, Files
from cairn.git.repo import Repo
from cairn.memory import directory, notation

_STAMP = patterns.lazy(r"^[ \t]*modified:(?P<value>[^\r\n]*)", re.MULTILINE)
_COPY = patterns.lazy(r"\.conflict-[0-9a-f]{7}")
# So that a conflict copy's name fits every file system.
_MOST_STEM_BYTES = 200
_MOST_SUFFIX_CHARACTERS = 16
_Key = tuple[str, int]  # what an index entry is known by, and which of those so known it is


class Merged(NamedTuple):
    files: Files
    # For each true conflict, the path that keeps their version and the new path of ours.
    conflicts: dict[str, str]


def merge(repo: Repo, base: Files, ours: Files, theirs: Files) -> Merged:
    files: Files = {}
    displaced: Files = {}
    for path in sorted(ours.keys() | theirs.keys()):
        old, mine, other = base.get(path), ours.get(path), theirs.get(path)
        if mine in (old, other):
            chosen = other
        elif other == old:
            chosen = mine
        elif mine is None or other is None:
            chosen = mine or other  # an edit beats a deletion
        elif (chosen := merge_file(repo, path, old, mine, other)) is None:
            chosen = other
            displaced[path] = mine
        if chosen:
            files[path] = chosen
    for path in directory.clashes(sorted(files, key=lambda path: (path not in theirs, path))):
        displaced[path] = files.pop(path)
    conflicts = {}
    for path, entry in displaced.items():
        copy = _copy_name(path, entry)
        if copy in directory.clashes([*files, copy]):
            copy = copy.replace("/", "-")
        conflicts[path] = copy
        files[copy] = entry
    return Merged(files, conflicts)


def original_of(path: str) -> str:
    """The file that a conflict copy was split from. Any other path is its own original."""
    return _COPY.sub("", path)


def _copy_name(path: str, entry: Entry) -> str:
    folder, name = posixpath.split(path)
    stem, suffix = posixpath.splitext(name)
    stem = text.clip_bytes(stem, _MOST_STEM_BYTES)
    return posixpath.join(folder, f"{stem}.conflict-{entry.oid[:7]}{suffix[:_MOST_SUFFIX_CHARACTERS]}")


def merge_file(repo: Repo, path: str, base: Entry | None, ours: Entry, theirs: Entry) -> Entry | None:
    """One file that both sides changed, or None for a true conflict."""
    mode = theirs.mode if base is None or ours.mode == base.mode else ours.mode
    if base and base.oid == ours.oid:
        return Entry(theirs.oid, mode)
    if ours.oid == theirs.oid or (base and base.oid == theirs.oid):
        return Entry(ours.oid, mode)
    base_data = repo.objects.blob(base.oid) if base else b""
    our_data = repo.objects.blob(ours.oid)
    their_data = repo.objects.blob(theirs.oid)
    data = (base_data, our_data, their_data)
    old, mine, other = map(text.as_text, data)
    if old is None or mine is None or other is None:
        return None
    # Line ends are one editor's habit, not a change.
    ending = "\r\n" if "\r\n" in other else "\n"
    old, mine, other = (_terminated(side.replace("\r\n", "\n")) for side in (old, mine, other))
    merged: str | None
    if notation.is_index(path) and max(map(len, data)) <= limits.MEMORY_INDEX_BYTES:
        merged = merge_index(old, mine, other)
    else:
        merged = repo.objects.merge_text(*_with_later_stamp(old, mine, other))
    if merged is None:
        return None
    return Entry(repo.objects.write_blob(text.encode_like(merged.replace("\n", ending), their_data)), mode)


def _terminated(content: str) -> str:
    return content if not content or content.endswith("\n") else content + "\n"


def _with_later_stamp(base: str, ours: str, theirs: str) -> list[str]:
    """The host rewrites `modified:` on every edit, so all sides are given the later value before they are compared."""
    values = [stamp["value"] for stamp in map(_frontmatter_stamp, (ours, theirs)) if stamp]
    later = max(values, key=lambda value: value.strip(" \"'"), default="")
    if not later:
        return [base, ours, theirs]
    return [_restamped(side, later) for side in (base, ours, theirs)]


def _restamped(content: str, value: str) -> str:
    stamp = _frontmatter_stamp(content)
    if stamp is None:
        return content
    return content[: stamp.start("value")] + value + content[stamp.end("value") :]


def _frontmatter_stamp(content: str) -> re.Match[str] | None:
    return _STAMP.search(content, 0, len(content) - len(notation.body_of(content)))


def is_stamp(line: str) -> bool:
    """Whether this is the line that the host rewrites on every edit."""
    return bool(re.fullmatch(r"modified:[ \t]*[\"']?[\dTZ:.+-]+[\"']?", line.strip()))


def merge_index(base: str, ours: str, theirs: str, ours_first: bool = False) -> str:
    """Merge by entry: an entry is known by the file it links to, and any other line by its text."""
    old, mine, other = (_keyed(side) for side in _with_later_stamp(base, ours, theirs))
    merged = _their_entries_merged(old, mine, other)
    added = _our_additions(old, mine, merged)
    # Each entry of ours follows the one that it followed here, and usually whatever they added in that place.
    pieces = []
    waiting = added.get(None, [])
    for key, entry in merged.items():
        if ours_first or key in mine or entry.startswith("#") or not entry.strip():
            pieces += waiting
            waiting = added.get(key, [])
        pieces.append(entry)
    return "".join(map(_terminated, pieces + waiting))


def _their_entries_merged(old: dict[_Key, str], mine: dict[_Key, str], other: dict[_Key, str]) -> dict[_Key, str]:
    """In their order, with our edits and deletions. Where both sides edited an entry, both forms stay."""
    merged = {}
    for key, entry in other.items():
        if key not in mine:
            if entry != old.get(key):
                merged[key] = entry
        elif mine[key] in (entry, old.get(key)):
            merged[key] = entry
        elif entry == old.get(key):
            merged[key] = mine[key]
        else:
            merged[key] = _terminated(entry) + mine[key]
    return merged


def _our_additions(
    old: dict[_Key, str], mine: dict[_Key, str], merged: dict[_Key, str]
) -> dict[_Key | None, list[str]]:
    """By the merged entry that they follow, or None at the top."""
    added: dict[_Key | None, list[str]] = {}
    anchor = None
    for key, entry in mine.items():
        if key in merged:
            anchor = key
        elif entry != old.get(key):
            added.setdefault(anchor, []).append(entry)
    return added


def _keyed(content: str) -> dict[_Key, str]:
    seen: Counter[str] = Counter()
    keyed = {}
    name = ""
    for entry in notation.entries(content):
        name = _name_of(entry, previous=name)
        seen[name] += 1
        keyed[name, seen[name]] = entry
    return keyed


def _name_of(entry: str, previous: str) -> str:
    if linked := notation.targets(entry):
        return f"link {linked[0]}"
    # Blank lines are all alike, so each is known by the line before it.
    return entry.strip() or f"after {previous[:200]}"
