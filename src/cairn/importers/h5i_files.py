"""Parse the files of an h5i context branch. Those that only grow are parsed from where the last version ended."""

import re
from collections import Counter
from typing import NamedTuple

from cairn.base import clock
from cairn.context import events
from cairn.git import blobs
from cairn.git.repo import Repo

_NOTE = re.compile(r"^\[(\d\d:\d\d:\d\d)\] ([^:\n]+): (.*)", re.MULTILINE | re.DOTALL)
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


class Growth:
    """Tells what a version of a file added, remembering only how each earlier version ended."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._endings: dict[str, tuple[int, bytes]] = {}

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
            return notes(b'{"nodes":[' + rest[1:])
        after = notes(data)
        try:
            before = notes(blobs.read(self._repo, old) or b"") if old else []
        except ValueError:
            return after[-1:]
        return list((Counter(after) - Counter(before)).elements())


def _ending(data: bytes, closers: bytes) -> tuple[int, bytes]:
    tail = last = data[-_OVERLAP:]
    for closer in reversed(closers):
        tail = tail.rstrip().removesuffix(bytes([closer])).rstrip()
    return len(data) - len(last) + len(tail), tail


def notes(dag: bytes) -> list[Note]:
    """Raises ValueError."""
    try:
        nodes = events.parse_json(dag.decode(errors="replace"))["nodes"]
        return [Note(node["kind"].upper(), node["content"].strip(), str(node.get("timestamp"))) for node in nodes]
    except (KeyError, TypeError, AttributeError):
        raise ValueError("it is not a list of notes") from None


def traced(appended: bytes) -> Note | None:
    """The one note that a commit appended to trace.md. Its later lines may look like notes, and are not."""
    found = _NOTE.search(appended.decode(errors="replace"))
    return Note(found[2].upper(), found[3].strip(), found[1]) if found else None


def checkpoints(data: bytes, only_one: bool) -> list[Checkpoint]:
    """The entries of commit.md. With `only_one`, later headings are part of the first entry's detail."""
    parts = _ENTRY.split(data.decode(errors="replace"), maxsplit=int(only_one))[1:]
    found = []
    for identity, heading, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        detail = body.partition("### This Commit's Contribution\n")[2].rstrip().removesuffix("---")
        found.append(Checkpoint(identity, _RECAP.sub("", detail).strip(), "[MERGE: " in heading))
    return found


def summaries(trace: str) -> dict[str, list[str]]:
    """Checkpoints' summaries by id. Those of one second share an id."""
    found: dict[str, list[str]] = {}
    for identity, summary in _MARKER.findall(trace):
        found.setdefault(identity, []).append(summary.strip())
    return found


def goal(content: str) -> str:
    return "\n".join(line for line in content.split("\n") if not line.startswith("#")).strip()


def roadmap_goal(content: str) -> str:
    found = re.search(r"^## Goal\n(.*?)(?=^## |\Z)", content, re.MULTILINE | re.DOTALL)
    return found[1].strip() if found else ""


def field(content: str, name: str) -> str:
    """A field of a file in snapshots/."""
    found = re.search(rf"^\*\*{name}:\*\* (.*)$", content, re.MULTILINE)
    return found[1].strip() if found else ""
