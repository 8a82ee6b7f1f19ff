"""Play commands under a fixed clock and fixed ids, and keep all that they print."""

import json
import os
import random
import re
import shlex
import sys
import time
from collections import Counter

from support import SCRIPTS, decoded, forked

START = 1_772_442_000  # 2026-03-02 09:00:00 UTC
FORMS = ("pipe", "terminal", "json")


class Transcript:
    def __init__(self, world, form):
        self.world, self.form = world, form
        self.now = START
        self.parts = []

    def text(self):
        """Without what differs from one machine or run to the next."""
        whole = "\n".join(self.parts).replace(str(self.world.root), "/world").replace(str(SCRIPTS), "/bin")
        whole = whole.replace(re.sub(r"\W|_", "-", str(self.world.root)), "-world")
        return re.sub(r" +\n", "\n", whole)

    def wait(self, seconds):
        self.now += seconds

    def _dates(self):
        self.wait(60)
        return dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{self.now} +0000")

    def clone(self, name, remote):
        person = self.world.person(name)
        self.git(person, f"clone -q {remote.path} .")
        return person

    def git(self, clone, line):
        return clone.git(*shlex.split(line), env=self._dates())

    def commit(self, clone, message, files):
        return clone.commit(message, files, self._dates())

    def value(self, clone, line):
        """A command's JSON, for the story to go on with. It is not shown."""
        return json.loads(self._run(clone, f"{line} --json").stdout)

    def quietly(self, clone, line, stdin=""):
        result = self._run(clone, line, stdin)
        assert result.returncode == 0, result.stderr

    def __call__(self, clone, line, stdin="", has_json=True):
        if self.form == "json" and has_json:
            line += " --json"
        result = self._run(clone, line, stdin, on_terminal=self.form == "terminal")
        errors = "".join(f"! {error}\n" for error in result.stderr.splitlines())
        status = f"[exit {result.returncode}]\n" if result.returncode else ""
        self.parts.append(f"{clone.home.name} $ cairn {line}\n{result.stdout}{errors}{status}")

    def hook(self, clone, payload):
        from cairn.hook.main import main

        result = self._fork(main, clone, ["cairn-hook", "claude"], json.dumps(payload))
        said = json.loads(result.stdout)["hookSpecificOutput"]["additionalContext"] if result.stdout else ""
        self.parts.append(f"{clone.home.name} $ cairn-hook claude  # {payload['hook_event_name']}\n{said}\n")

    def show(self, path):
        self.parts.append(f"$ cat {path}\n{path.read_text()}")

    def _run(self, clone, line, stdin="", on_terminal=False):
        from cairn.cli.main import main

        return self._fork(main, clone, ["cairn", *shlex.split(line)], stdin, on_terminal)

    def _fork(self, main, clone, argv, stdin, on_terminal=False):
        env = clone.env | self._dates() | {"NO_COLOR": "1", "COLUMNS": "400"}

        def fixed():
            _fix_clock_and_ids(self.now)
            sys.stdout.isatty = lambda: on_terminal
            main()

        result = decoded(forked(fixed, [str(SCRIPTS / argv[0]), *argv[1:]], clone.path, env, stdin.encode()))
        assert "Traceback (most" not in result.stderr, result.stderr  # or regenerating would pin a crash
        return result


def _fix_clock_and_ids(now):
    drawn = Counter()

    def urandom(size):
        # Counted by size, so that one more temporary name does not change every id after it.
        drawn[size] += 1
        return random.Random(f"{now} {size} {drawn[size]}").randbytes(size)

    os.urandom = urandom
    time.time_ns = lambda: now * 10**9 + 500_000_000
    time.gmtime = lambda seconds=now, real=time.gmtime: real(seconds)
    os.uname = lambda: os.uname_result(("Linux", "laptop", "", "", ""))
