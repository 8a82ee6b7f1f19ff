"""Whether the program that a host's hooks name would start."""

import shutil
from pathlib import Path

from cairn.hosts.contract import Trouble
from cairn.install import hook_script, setup


def trouble(hook_files: list[Path]) -> Trouble | None:
    programs = [program for path in hook_files for program in setup.programs_in(path)]
    for program in programs:
        if reason := hook_script.cannot_start(Path(program)):
            return Trouble(f"its hooks call {program}, which {reason}")
    if not programs and not shutil.which("cairn-hook"):
        return Trouble("its hooks call cairn-hook, which is not on the PATH", "add cairn's directory to the PATH")
    return None
