"""Read JSON Lines from a file that another program is still writing."""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator
from typing import IO, Any

from cairn.base import limits

_FINGERPRINT_BYTES = 256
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
            record = json.loads(line.removeprefix(codecs.BOM_UTF8).decode(errors="replace"))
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


def fingerprint(file: IO[bytes], offset: int) -> str:
    """Of the first bytes and the last ones read, which tells a file that only grew from one that was rewritten."""
    size = min(offset, _FINGERPRINT_BYTES)
    first = os.pread(file.fileno(), size, 0)
    last = os.pread(file.fileno(), size, offset - size)
    return hashlib.sha256(first + last).hexdigest()[:16]
