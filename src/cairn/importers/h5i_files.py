"""Parse the files of an h5i context branch. Those that only grow are parsed from where the last version ended."""

import re
from collections import Counter
from typing import NamedTuple

from cairn.base import clock
from cairn.context import events
from cairn.git import blobs
from cairn.git.repo import Repo

_NOTE = re.compile(r"^\[(?P<time>\d\d:\d\d:\d\d)\] (?P<kind>[^:\n]+): (?P<content>.*)", re.MULTILINE | re.DOTALL)
_ENTRY = re.compile(r"^## Commit ([0-9a-f]{8}) — (.*)$", re.MULTILINE)
_MARKER = re.compile(r"^_\[Checkpoint: ([0-9a-f]{8}) — (.*?)\]_$", re.MULTILINE | re.DOTALL)
_RECAP = re.compile(r"^\[recap-(?:uuid|session): .*\]$", re.MULTILINE)
_OVERLAP = 256


class Note(NamedTuple):
    kind: str
    content: str
    time_of_day: str


class Checkpoint(NamedTuple):
    id: str
    detail: str
    is_merge: bool

    @property
    def time(self) -> int:
        return int(self.id, 16) * clock.SECOND


class _Ending(NamedTuple):
    """Where a version's content ends, and its last bytes up to there."""

    size: int
    tail: bytes


class Growth:
    """Tells what a version of a file added, remembering only how each earlier version ended."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._endings: dict[str, _Ending] = {}

    def appended(self, old: str | None, new: str, data: bytes, closers: bytes = b"") -> bytes | None:
        """None if the file was rewritten. `closers` are the brackets that new content goes inside."""
        self._endings[new] = _ending(data, closers)
        if old is None:
            return None
        if old not in self._endings:
            if (earlier := blobs.read(self._repo, old)) is None:
                return None
            self._endings[old] = _ending(earlier, closers)
        size, tail = self._endings[old]
        return data[size:] if data[size - len(tail) : size] == tail else None

    def notes(self, old: str | None, new: str, data: bytes) -> list[Note]:
        """The nodes that a dag.json gained. Raises ValueError."""
        rest = self.appended(old, new, data, b"]}")
        if rest and rest.startswith(b","):
            return notes(b'{"nodes":[' + rest.removeprefix(b","))
        after = notes(data)
        try:
            before = notes(blobs.read(self._repo, old) or b"") if old else []
        except ValueError:
            return after[-1:]
        return list((Counter(after) - Counter(before)).elements())


def _ending(data: bytes, closers: bytes) -> _Ending:
    tail = data[-_OVERLAP:]
    start = len(data) - len(tail)
    for closer in reversed(closers):
        tail = tail.rstrip().removesuffix(bytes([closer])).rstrip()
    return _Ending(start + len(tail), tail)


def notes(dag: bytes) -> list[Note]:
    """Raises ValueError."""
    try:
        nodes = events.parse_json(dag.decode(errors="replace"))["nodes"]
        return [Note(node["kind"].upper(), node["content"].strip(), str(node.get("timestamp"))) for node in nodes]
    except (KeyError, TypeError, AttributeError):
        raise ValueError("it is not a list of notes") from None


def traced(appended: bytes) -> Note | None:
    """The one note that a commit appended to trace.md. Its later lines may look like notes, and are not."""
    note = _NOTE.search(appended.decode(errors="replace"))
    return Note(note["kind"].upper(), note["content"].strip(), note["time"]) if note else None


def checkpoints(data: bytes, only_one: bool) -> list[Checkpoint]:
    """The entries of commit.md. With `only_one`, later headings are part of the first entry's detail."""
    _preamble, *parts = _ENTRY.split(data.decode(errors="replace"), maxsplit=1 if only_one else 0)
    identities, headings, bodies = parts[::3], parts[1::3], parts[2::3]
    entries = []
    for identity, heading, body in zip(identities, headings, bodies, strict=True):
        _, _, contribution = body.partition("### This Commit's Contribution\n")
        detail = _RECAP.sub("", contribution.rstrip().removesuffix("---")).strip()
        entries.append(Checkpoint(identity, detail, is_merge="[MERGE: " in heading))
    return entries


def summaries(trace: str) -> dict[str, list[str]]:
    """Checkpoints' summaries by id. Those of one second share an id."""
    by_id: dict[str, list[str]] = {}
    for identity, summary in _MARKER.findall(trace):
        by_id.setdefault(identity, []).append(summary.strip())
    return by_id


def goal(content: str) -> str:
    return "\n".join(line for line in content.split("\n") if not line.startswith("#")).strip()


def roadmap_goal(content: str) -> str:
    section = re.search(r"^## Goal\n(.*?)(?=^## |\Z)", content, re.MULTILINE | re.DOTALL)
    return section[1].strip() if section else ""


def field(content: str, name: str) -> str:
    """A field of a file in snapshots/."""
    line = re.search(rf"^\*\*{name}:\*\* (.*)$", content, re.MULTILINE)
    return line[1].strip() if line else ""
