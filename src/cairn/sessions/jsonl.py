"""Read JSON Lines from a file that another program is still writing."""

import codecs
import hashlib
import io
import os
from collections.abc import Iterator
from typing import IO, Any

from cairn.base import json_lines, limits

_FINGERPRINT_BYTES = 256
_TRAILER_BYTES = 8192
_SKIPPED_AT_ONCE = 1024 * 1024


class Tally:
    """How far a file has been read, and what its lines were."""

    def __init__(
        self, offset: int = 0, understood: int = 0, since_understood: int = 0, broken: int = 0, too_long: int = 0
    ) -> None:
        self.offset = offset
        self.understood = understood
        self.since_understood = since_understood
        self.broken = broken
        self.too_long = too_long


def records(file: IO[bytes], tally: Tally) -> Iterator[dict[str, Any]]:
    """Each whole JSON object, moving the offset past it. A half-written last line is left for next time."""
    while line := file.readline(limits.TRANSCRIPT_LINE_BYTES + 1):
        if len(line) > limits.TRANSCRIPT_LINE_BYTES:
            if _skip_to_end_of(line, file):
                tally.offset = file.tell()
                tally.too_long += 1
            continue
        try:
            record = json_lines.value_of(line.removeprefix(codecs.BOM_UTF8).decode(errors="replace"))
        except (ValueError, RecursionError):
            if not line.endswith(b"\n"):
                return
            record = None
        tally.offset += len(line)
        if isinstance(record, dict):
            yield record
        elif line.strip():
            tally.broken += 1
            tally.since_understood += 1


def _skip_to_end_of(line: bytes, file: IO[bytes]) -> bool:
    """Returns whether its end has been written."""
    while line and not line.endswith(b"\n"):
        line = file.readline(_SKIPPED_AT_ONCE)
    return bool(line)


def lasting_size(file: IO[bytes], trailer: str | None) -> int:
    """Without a last record of the type `trailer`, which the writer will take away again."""
    size = os.fstat(file.fileno()).st_size
    if trailer is None:
        return size
    ending = os.pread(file.fileno(), _TRAILER_BYTES, max(0, size - _TRAILER_BYTES))
    last = ending[ending.rstrip().rfind(b"\n") + 1 :]
    is_trailer = any(record.get("type") == trailer for record in records(io.BytesIO(last), Tally()))
    return size - len(last) if is_trailer else size


def fingerprint(file: IO[bytes], offset: int) -> str:
    """Of the first bytes and the last ones read, which tells a file that only grew from one that was rewritten."""
    size = min(offset, _FINGERPRINT_BYTES)
    first = os.pread(file.fileno(), size, 0)
    last = os.pread(file.fileno(), size, offset - size)
    return hashlib.sha256(first + last).hexdigest()[:16]
