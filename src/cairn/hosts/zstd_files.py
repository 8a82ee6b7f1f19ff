"""Transcripts that their host has compressed, as Codex does with a rollout that has rested for a week."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from cairn.base import limits
from cairn.hosts.contract import UnreadableError

MAGIC = b"\x28\xb5\x2f\xfd"
_SUFFIX = ".zst"
_PIECE_BYTES = 256 * 1024
_BEGINNING_BYTES = 1024 * 1024
_DAMAGED = "compressed, and damaged or cut short", "see what `zstd -d` can decompress of it, and name that file"
_TOO_LARGE = "compressed, and too large to unpack", "decompress a copy with `zstd -d`, and name that file"


def plain_name(path: Path) -> Path:
    """The name that it had before, and has again when its session is resumed."""
    return path.with_suffix("") if path.name.endswith(f".jsonl{_SUFFIX}") else path


def on_disk(path: Path) -> Path:
    """For a moment there are both, and then the plain one counts."""
    if os.path.lexists(path) or not os.path.lexists(packed := f"{path}{_SUFFIX}"):
        return path
    return Path(packed)


def pieces(path: Path) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        try:
            from compression import zstd
        except ImportError:
            raise UnreadableError(path, "compressed, and this Python was built without zstd", _TOO_LARGE[1]) from None
    else:
        from backports import zstd

    plausible = max(path.stat().st_size * limits.UNPACKING_RATIO, limits.TRANSCRIPT_LINE_BYTES)
    room = min(plausible, limits.UNPACKED_BYTES)
    try:
        with zstd.open(path, "rb") as file:
            while piece := file.read1(_PIECE_BYTES):
                room -= len(piece)
                if room < 0:
                    raise UnreadableError(path, *_TOO_LARGE)
                yield piece
    except (zstd.ZstdError, EOFError):
        raise UnreadableError(path, *_DAMAGED) from None


def beginning(path: Path) -> bytes:
    """Enough to tell whose session it is, even if the rest is damaged."""
    found = bytearray()
    for piece in _until_damage(path):
        found += piece
        if len(found) >= _BEGINNING_BYTES:
            break
    return bytes(found)


def _until_damage(path: Path) -> Iterator[bytes]:
    stream = pieces(path)
    yield next(stream, b"")
    with contextlib.suppress(UnreadableError):
        yield from stream
