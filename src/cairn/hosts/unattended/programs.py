"""Finding a host's program and asking it questions."""

import shlex
import shutil
import sysconfig
from pathlib import Path

from cairn import processes
from cairn.base.errors import CairnError

_PATIENCE_SECONDS = 20


def require(program: str, package: str) -> None:
    if not shutil.which(program):
        raise CairnError(f"{program} is not on the PATH", f"install it with `npm install -g {package}`")


def ask(root: Path, *words: str) -> processes.Outcome:
    with processes.running(shlex.join(words), root, _PATIENCE_SECONDS, {}) as outcome:
        return outcome


def shell_line(*words: str) -> str:
    """The prompts call cairn by its name, so the agent's shell has to find it even if the user's does not."""
    if shutil.which("cairn"):
        return shlex.join(words)
    return f'PATH="$PATH":{shlex.quote(sysconfig.get_path("scripts"))} {shlex.join(words)}'
