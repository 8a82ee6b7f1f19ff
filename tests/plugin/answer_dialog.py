"""Usage: answer_dialog.py TEXT KEYS [TEXT KEYS ...] -- COMMAND

Run a host in a terminal, and type the keys once each text has been shown, as its user would. Prints all that was shown.
"""

import os
import re
import select
import subprocess
import sys
import termios
import time

_SPACING = re.compile(rb"(?:\x1b\[[0-9;?>< ]*[a-zA-Z]|\s)+")


class Terminal:
    def __init__(self):
        self.ours, self.theirs = os.openpty()
        termios.tcsetwinsize(self.ours, (40, 160))
        self.output = b""

    def shown(self):
        return _SPACING.sub(b" ", self.output).decode(errors="replace")

    def watch(self, seconds, is_done=lambda: False):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not is_done():
            if select.select([self.ours], [], [], 0.05)[0]:
                data = os.read(self.ours, 65536)
                if b"\x1b[6n" in data:  # it asks where the cursor is
                    os.write(self.ours, b"\x1b[1;1R")
                self.output += data
        return is_done()


def main():
    split = sys.argv.index("--")
    steps, command = sys.argv[1:split], sys.argv[split + 1 :]
    terminal = Terminal()
    env = os.environ | {"TERM": "xterm-256color"}
    host = subprocess.Popen(command, env=env, preexec_fn=lambda: os.login_tty(terminal.theirs))
    try:
        for text, keys in zip(steps[::2], steps[1::2], strict=True):
            if not terminal.watch(30, lambda text=text: text in terminal.shown()):
                sys.exit(f"{text!r} was not shown")
            for key in keys:
                terminal.watch(0.3)  # or the keys are taken for a paste
                os.write(terminal.ours, key.encode())
        has_ended = terminal.watch(30, lambda: host.poll() is not None)
        sys.exit(host.returncode if has_ended else "it did not exit")
    finally:
        host.kill()
        print(terminal.shown())


if __name__ == "__main__":
    main()
