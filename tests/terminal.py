"""Run a program as a person does."""

import os
import pty
import re
import subprocess
import termios
from contextlib import suppress


def on_a_terminal(person, *command, answer="y", columns=100, status=0):
    """All that it prints, with one answer ready for a question."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (200, columns))
    os.write(screen, f"{answer}\n".encode())
    os.read(screen, 100)  # the echo
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    running = subprocess.Popen(command, cwd=person.path, env=person.env | {"TERM": "xterm"}, **streams)
    os.close(terminal)
    printed = b""
    with open(screen, "rb", buffering=0) as reader, suppress(OSError):  # which is how a terminal ends
        while more := reader.read(4096):
            printed += more
    assert running.wait() == status, printed
    after_progress_bar = printed.decode().rpartition("\x1b[2K")[2]
    return re.sub(r"\x1b(\[[0-9;?]*[a-zA-Z]|[=>])", "", after_progress_bar)
