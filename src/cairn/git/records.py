"""The plain values that cairn's own trees and commits are read into."""

import hashlib
import re
from typing import NamedTuple

from cairn.base.errors import CairnError, DamagedError

FORMAT = 1
FILE = 0o100644
EXECUTABLE = 0o100755
TREE = 0o40000


class Entry(NamedTuple):
    oid: str
    mode: int = FILE


Files = dict[str, Entry]


class Commit(NamedTuple):
    oid: str
    tree: str
    parents: tuple[str, ...]
    author: str
    time: int
    message: str


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def with_trailers(body: str, trailers: dict[str, str | None] | None = None) -> str:
    """A commit message that states the stored format."""
    pairs = {**(trailers or {}), "Cairn-Format": str(FORMAT)}
    return body + "\n\n" + "".join(f"{key}: {value}\n" for key, value in pairs.items() if value is not None)


def is_cairns(commit: Commit) -> bool:
    """Whether it is one of cairn's own commits, and not one of the code."""
    _, _, last_line = commit.message.rstrip("\n").rpartition("\n")
    return last_line.startswith("Cairn-Format: ")


def split_trailers(message: str, origin: str) -> tuple[str, dict[str, str]]:
    """The body and trailers of one of cairn's commits, provided that this version can read its format."""
    body, _, block = message.rstrip("\n").rpartition("\n\n")
    trailers = dict(re.findall(r"^([\w-]+): (.*)$", block, re.MULTILINE))
    version = trailers.get("Cairn-Format", "")
    if not re.fullmatch(r"[0-9]{1,9}", version):
        removal = f"remove it with `git update-ref -d {origin}`, then run `cairn doctor --fix`"
        hint = removal if origin.startswith("refs/cairn/") else "check who wrote it"
        raise DamagedError(f"{origin} was not written by cairn", hint)
    if int(version) > FORMAT:
        raise CairnError(f"{origin} is in format {version}, and this cairn reads format {FORMAT}", "upgrade cairn")
    return body, trailers
