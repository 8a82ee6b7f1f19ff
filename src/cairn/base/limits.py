"""Sizes past which cairn refuses. They hold for pulled data too."""

from cairn.base.errors import LimitError

NOTE_BYTES = 64 * 1024
EVENT_BYTES = 1024 * 1024
BATCH_BYTES = 16 * 1024 * 1024
BATCHES = 1_000_000
ATTACHMENT_BYTES = 5 * 1024 * 1024
MEMORY_FILE_BYTES = 10 * 1024 * 1024
MEMORY_INDEX_BYTES = 1024 * 1024
MEMORY_FILES = 10_000
MEMORY_BYTES = 200 * 1024 * 1024
TREE_DEPTH = 32
LOG_BYTES = 4 * 1024 * 1024 * 1024
LOG_LINES = 5_000_000
LOG_MALFORMED_LINES = 100_000
TOMBSTONES = 100_000
TOMBSTONE_BYTES = 64 * 1024 * 1024
REPEATED_ENTRIES = 100_000
TREE_OBJECT_BYTES = 64 * 1024 * 1024
CONFIG_BYTES = 64 * 1024
CONFIG_DEPTH = 8
CONFIG_VALUE_CHARACTERS = 3000
PRIVATE_PATTERNS = 1000
PRIVATE_PATTERN_CHARACTERS = 500
TRANSCRIPT_LINE_BYTES = 64 * 1024 * 1024
UNPACKED_BYTES = 2 * 1024 * 1024 * 1024
UNPACKING_RATIO = 200
STORED_SESSION_CHARACTERS = 256 * 1024 * 1024

_MOVE_OUT = "move what does not belong there out of the memory directory"


def check_note(text: str) -> None:
    if len(text) * 4 > NOTE_BYTES and len(text.encode(errors="replace")) > NOTE_BYTES:
        raise LimitError("the note is over the limit of 64 KiB", "shorten it, or put the text in a file and name that")


def check_depth(path: str) -> None:
    if path.count("/") >= TREE_DEPTH:
        raise LimitError(f"{path[:80]} is nested past the depth limit of {TREE_DEPTH}", _MOVE_OUT)


class MemoryTally:
    """Counts a memory directory as it is walked, so that an oversized one is refused before it is read."""

    def __init__(self) -> None:
        self._files = 0
        self._bytes = 0

    def add(self, path: str, size: int) -> None:
        self._files += 1
        self._bytes += size
        if size > MEMORY_FILE_BYTES:
            raise LimitError(f"the memory file {path} is over the limit of 10 MiB", _MOVE_OUT)
        if self._files > MEMORY_FILES:
            raise LimitError("the memory is over the limit of 10,000 files", _MOVE_OUT)
        if self._bytes > MEMORY_BYTES:
            raise LimitError("the memory is over the limit of 200 MiB", _MOVE_OUT)
