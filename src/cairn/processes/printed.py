"""Follow the file that a command prints to."""

import os
from collections.abc import Callable

_TAIL_BYTES = 16 * 1024
_CHUNK_BYTES = 64 * 1024
_LINE_BYTES = 32 * 1024 * 1024  # a longer line comes in pieces


class Printed:
    def __init__(self, file: int, echo: Callable[[str], None] | None) -> None:
        self._file = file
        self._echo = echo
        self._offset = 0
        self._unfinished = bytearray()

    def size(self) -> int:
        return os.fstat(self._file).st_size

    def tail(self, size: int) -> str:
        start = max(0, size - _TAIL_BYTES)
        return os.pread(self._file, size - start, start).decode(errors="replace")

    def echo_some(self, size: int) -> bool:
        """Only a chunk, so that the caller can watch its limits. Returns whether more of the `size` bytes wait."""
        if self._echo is None:
            return False
        if size < self._offset:  # `>/dev/stderr` empties the file
            self.echo_unfinished()
            self._offset = 0
        chunk = os.pread(self._file, min(_CHUNK_BYTES, size - self._offset), self._offset)
        self._offset += len(chunk)
        self._unfinished += chunk
        # Only at newlines: JSON may hold the other characters that `splitlines` breaks at.
        if b"\n" in chunk:
            *lines, self._unfinished = self._unfinished.split(b"\n")
            for line in lines:
                self._echo(line.decode(errors="replace").removesuffix("\r"))
        if len(self._unfinished) >= _LINE_BYTES:
            self.echo_unfinished()
        return bool(chunk) and self._offset < size

    def echo_unfinished(self) -> None:
        if self._echo and self._unfinished:
            self._echo(self._unfinished.decode(errors="replace"))
            self._unfinished = bytearray()
