"""Messages between a keeper and its helper: a tuple of plain values, and open files with it."""

from __future__ import annotations

import _socket
import marshal
import os
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_LENGTH = struct.Struct("I")
_DESCRIPTOR = struct.Struct("i")
_MOST_FILES = 3


def send(line: _socket.socket, *message: Any, files: Sequence[int] = ()) -> None:
    body = marshal.dumps(message)
    data = _LENGTH.pack(len(body)) + body
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, b"".join(map(_DESCRIPTOR.pack, files)))] if files else []
    sent = line.sendmsg([data], rights)
    if sent < len(data):
        line.sendall(data[sent:])


def receive(line: _socket.socket) -> tuple[tuple[Any, ...], list[int]]:
    """Raises ConnectionError once the other side has gone."""
    start, rights, _, _ = line.recvmsg(_LENGTH.size, _socket.CMSG_SPACE(_MOST_FILES * _DESCRIPTOR.size))
    files = [file for _, _, packed in rights for (file,) in _DESCRIPTOR.iter_unpack(packed)]
    for file in files:
        os.set_inheritable(file, False)
    (length,) = _LENGTH.unpack(start + _read(line, _LENGTH.size - len(start)))
    return marshal.loads(_read(line, length)), files


def _read(line: _socket.socket, length: int) -> bytes:
    data = b""
    while len(data) < length:
        more = line.recv(length - len(data))
        if not more:
            raise ConnectionResetError
        data += more
    return data
