"""Any transcript as a file of JSON Lines, whatever form its host keeps it in.

Bookmarks, pauses and the marks of a time without hooks all go by a transcript's name and by places in those lines.

- A compressed one has the name and the bytes that it had before, so all that was known of it still holds.
- A document, such as an export, becomes one line for each record.
- So does a session in a host's store. It is named like a file inside that, though there is none.

The lines are unmasked, so they are kept in a temporary file that has no name.
"""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple

from cairn import hosts
from cairn.hosts import fields, zstd_files
from cairn.hosts.contract import Store, UnreadableError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_IN_STORE = "-stored"
_SNIFFED_BYTES = 64 * 1024
_BUFFER_BYTES = 64 * 1024  # the usual size holds only a record or two
# An object that is spread over lines, or one that has a whole conversation in it.
_DOCUMENT = r'\s*\{(?:[ \t]*[\r\n]|[^\n]*"messages"\s*:\s*\[)'

_Form = Literal["plain", "compressed", "document", "stored"]


class Status(NamedTuple):
    st_size: int  # of the lines
    st_mtime_ns: int


def in_store(agent: str, place: Path, session: str) -> Path:
    return place / f"{session}.{agent}{_IN_STORE}"


def _store_of(path: Path) -> Store | None:
    agent = path.suffix[1:].removesuffix(_IN_STORE)
    return hosts.host(agent).store if path.suffix.endswith(_IN_STORE) and agent in hosts.NAMES else None


def is_stored(path: Path) -> bool:
    return _store_of(path) is not None


def _form(path: Path) -> _Form:
    if is_stored(path):
        return "stored"
    if zstd_files.on_disk(path) != path:
        return "compressed"
    if path.suffix == ".jsonl" or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return "plain"
    with open(path, "rb") as file:
        start = file.read(_SNIFFED_BYTES)
    if start.startswith(zstd_files.MAGIC):
        return "compressed"
    return "document" if re.match(_DOCUMENT, fields.decoded(start)) else "plain"


def is_plain(path: Path) -> bool:
    return _form(path) == "plain"


def is_converted(path: Path) -> bool:
    """Whether the lines are of cairn's making. The host may change what is behind any of them."""
    return _form(path) in ("document", "stored")


def exists(path: Path) -> bool:
    return os.path.exists(path.parent) if is_stored(path) else os.path.isfile(zstd_files.on_disk(path))


def is_readable(path: Path) -> bool:
    try:
        if not exists(path):
            return False
        opened(path).close()
    except OSError:
        return False
    return True


def changed_ns(path: Path) -> int:
    store = _store_of(path)
    return store.changed_ns(path.parent, path.stem) if store else zstd_files.on_disk(path).stat().st_mtime_ns


def size(path: Path) -> int:
    if is_plain(path):
        return path.stat().st_size
    with opened(path) as file:
        return os.fstat(file.fileno()).st_size


def status(path: Path) -> Status:
    return Status(size(path), changed_ns(path))


def opened(path: Path) -> IO[bytes]:
    """Raises `UnreadableError`, which is an `OSError`, for one that cannot be made into lines."""
    form = _form(path)
    if form == "plain":
        return open(path, "rb", buffering=_BUFFER_BYTES)
    length = 0 if form == "stored" else zstd_files.on_disk(path).stat().st_size
    return io.BufferedReader(_View(_lines(path, form, (changed_ns(path), length))))


def beginning(path: Path) -> IO[bytes]:
    """At least the first records. Most compressed transcripts are other projects', and are not worth unpacking."""
    if _form(path) == "compressed":
        return io.BytesIO(zstd_files.beginning(zstd_files.on_disk(path)))
    return opened(path)


def let_go() -> None:
    """Free the disk space of the last one that was made into lines."""
    _lines.cache_clear()


class _Lines:
    """A temporary file, which lasts as long as anything reads it."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        import tempfile
        import weakref

        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.file.writelines(pieces)
        self.file.flush()


@lru_cache(maxsize=1)  # one reading opens a transcript many times
def _lines(path: Path, form: _Form, _version: tuple[int, int]) -> _Lines:
    if form == "compressed":
        return _Lines(zstd_files.pieces(zstd_files.on_disk(path)))
    store = _store_of(path)
    records = store.records(path.parent, path.stem) if store else _records_in_document(path)
    return _Lines(json.dumps(record).encode() + b"\n" for record in records)


def _records_in_document(path: Path) -> Iterator[dict[str, Any]]:
    document = fields.document(path)
    for agent in hosts.NAMES:
        try:
            records = hosts.host(agent).records_in_document(document)
        except ValueError as refusal:
            raise UnreadableError(path, *refusal.args) from None
        if records is not None:
            return iter(records)
    return iter([document])


class _View(io.RawIOBase):
    """With a position of its own, since several may be open at once."""

    def __init__(self, lines: _Lines) -> None:
        self._lines = lines
        self._position = 0

    def fileno(self) -> int:
        return self._lines.file.fileno()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: os.fstat(self.fileno()).st_size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        room = memoryview(buffer)
        data = os.pread(self.fileno(), len(room), self._position)
        room[: len(data)] = data
        self._position += len(data)
        return len(data)
