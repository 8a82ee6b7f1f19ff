"""Someone with their own home and clone, and nothing of the real user's environment."""

import os
import shlex
import site
import subprocess
from pathlib import Path

from cairn.base import programs
from cairn.base.errors import CairnError

_OF_THE_TERMINAL = ("TERM", "COLORTERM", "NO_COLOR", "COLUMNS", "LANG", "LC_ALL", "TZ")
_OF_THE_INSTALLATION = ("PYTHONPATH",)


class Person:
    def __init__(self, stage: Path, role: str) -> None:
        self.role = role
        self.home = stage / role
        self.clone = self.home / "shop"
        self.clone.mkdir(parents=True)
        (self.home / ".claude").mkdir()
        (self.home / ".gitconfig").write_text(f"[user]\nname = {role.title()}\nemail = {role}@example.com\n")
        self._env = {name: os.environ[name] for name in _OF_THE_INSTALLATION if name in os.environ}
        self._env |= {"HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1", "CAIRN_HOOK_WAIT": "1"}
        self._env["PYTHONUSERBASE"] = site.getuserbase()
        scripts = Path(programs.program("cairn")).absolute().parent
        self._env["PATH"] = os.pathsep.join([str(scripts), os.environ.get("PATH", os.defpath)])

    def run(self, command: str, stdin: str = "", is_shown: bool = False) -> str:
        """Returns what it printed, unless that is shown."""
        words = shlex.split(command)
        env = {name: os.environ[name] for name in _OF_THE_TERMINAL if name in os.environ}
        env |= self._env | {"GIT_PAGER": "cat"}
        result = subprocess.run(words, cwd=self.clone, env=env, input=stdin.encode(), capture_output=not is_shown)
        if result.returncode:
            raise CairnError(f"the demo's `{command}` failed", "run `cairn demo --keep DIR` and look there")
        return (result.stdout or b"").decode()

    def write_shell(self) -> Path:
        """A script that opens a shell as this person. Leaving it leaves the real home as it was."""
        prompt = f"{self.role} $ "
        (self.home / ".bashrc").write_text(f"PS1='{prompt}'\n")
        passed = " ".join(f'${{{name}:+"{name}=${name}"}}' for name in _OF_THE_TERMINAL)
        own = shlex.join(f"{name}={value}" for name, value in (self._env | {"PS1": prompt}).items())
        script = self.home.with_name(f"as-{self.role}")
        lines = ["#!/bin/sh", f"cd {shlex.quote(str(self.clone))} || exit"]
        lines.append(f'exec env -i {passed} {own} "$(command -v bash || echo sh)" "$@"')
        script.write_bytes(os.fsencode("\n".join(lines) + "\n"))
        script.chmod(0o755)
        return script
