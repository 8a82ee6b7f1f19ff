"""One script in git's hooks directory: cairn's block in it, and whether running the script reaches that block."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

OWN_HEADER = b"#!/bin/sh\n# Created by `cairn hook setup`; `cairn hook remove` deletes it.\n"
HIDDEN_NOTE = b"# .git/info/exclude hides this file. If you add to it, run `cairn doctor --fix` to show it.\n"

_SHELL = re.compile(rb"#!\s*\S*/(?:env +(?:-S +)?)?(?:ba|da|k|z|a)?sh\b[^\r\n]*\n")
# It never spans another beginning, so a block that lost its last line cannot take the user's lines with it.
_BLOCK = re.compile(rb"# cairn: begin\n(?:(?!# cairn: begin\n).*\n)*?# cairn: end\n")
# A line that cannot end the script, enclose what follows, or change how cairn starts, as setting PATH would.
_HARMLESS = re.compile(rb"\s*(#.*|set -[eux]+)?")
# Others keep a shell from running its script (-n, -t, -c, -s), or are not known to every shell.
_HARMLESS_OPTION = re.compile(r"-[aefluvx]*|--")
# The first command in the pre-commit framework's script.
_INSTALL_PYTHON = b"\nINSTALL_PYTHON="
_PROGRAM = re.compile(r"^(?:printf .*? \| )?(.+) git (?:post|pre)-\w+ \"\$@\"", re.MULTILINE)


def block(name: str, program: str) -> bytes:
    call = f'{shlex.quote(program)} git {name} "$@"'
    if name == "post-rewrite":
        # The rest of the script needs the list on stdin too.
        lines = (
            "cairn_rewritten=$(cat)\n"
            f"printf '%s\\n' \"$cairn_rewritten\" | {call} >/dev/null 2>&1 || :\n"
            "exec <<CAIRN_INPUT\n$cairn_rewritten\nCAIRN_INPUT\n"
        )
    else:
        lines = f"{call} </dev/null >/dev/null 2>&1 || :\n"
    return os.fsencode(f"# cairn: begin\n{lines}# cairn: end\n")


def read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def has_block(path: Path) -> bool:
    return bool(_BLOCK.search(read(path)))


def is_shell(content: bytes) -> bool:
    return bool(_SHELL.match(content))


def is_only_cairns(content: bytes) -> bool:
    return _BLOCK.sub(b"", content) in (OWN_HEADER, OWN_HEADER + HIDDEN_NOTE)


def with_block(content: bytes, lines: bytes) -> bytes:
    """At the top, because the script may end in `exec` or `exit`."""
    bare = _BLOCK.sub(b"", content)
    if is_only_cairns(content):
        return bare + lines
    shebang, _, rest = bare.partition(b"\n")
    return shebang + b"\n" + lines + rest


def without_cairn(content: bytes) -> bytes:
    _, comment = OWN_HEADER.splitlines(keepends=True)
    return _BLOCK.sub(b"", content).replace(comment, b"").replace(HIDDEN_NOTE, b"")


def fault(path: Path, name: str) -> str | None:
    """Why running this script as the hook `name` would not call cairn. It is read, never run: it has others' lines."""
    if not path.is_file():
        return "is missing"
    content = path.read_bytes()
    ours = _BLOCK.search(content)
    if not ours:
        return "does not have cairn's lines"
    if reason := cannot_run_lines(path):
        return reason
    if not _is_harmless(content[: ours.start()]):
        return "has commands above cairn's lines, and may end before them"
    program = _program(ours[0])
    if program is None or ours[0] != block(name, program):
        return "has cairn's lines, but they were edited"
    if reason := cannot_start(Path(program)):
        return f"calls {program}, which {reason}"
    return None


def _is_harmless(lines: bytes) -> bool:
    return all(_HARMLESS.fullmatch(line) for line in lines.split(b"\n"))


def cannot_run_lines(path: Path) -> str | None:
    """Why shell commands at the top of a file would not be run."""
    if reason := cannot_start(path):
        return reason
    if not is_shell(read(path)):
        return "is not a shell script"
    shell, *options = _interpreter(path)
    match options:
        case [*others, flags, "pipefail"] if os.path.basename(shell) != "sh":
            options = [*others, flags.removesuffix("o")]
    for option in options:
        if not _HARMLESS_OPTION.fullmatch(option):
            return f"starts its shell with `{option}`, which may keep it from running"
    return None


def cannot_start(program: Path) -> str | None:
    """Why the system would refuse to start a file."""
    if not program.is_file():
        return "is gone"
    if not os.access(program, os.X_OK):
        return "is not executable"
    for words in (_first_line(program), _interpreter(program)):
        if words and not shutil.which(words[0]):
            return f"needs the missing {_shown(words[0])}"
    return None


def _shown(program: str) -> str:
    return program if program.isprintable() and " " not in program else repr(program)


def _first_line(program: Path) -> list[str]:
    """The command after `#!`, split as this system does it: Linux makes one word of all that follows the program."""
    with open(program, "rb") as file:
        line = os.fsdecode(file.readline(1024))
    if not line.startswith("#!"):
        return []
    words = re.split(r"[ \t]+", line.removeprefix("#!").strip(" \t\n"), maxsplit=1 if sys.platform == "linux" else 0)
    return [word for word in words if word]


def _interpreter(program: Path) -> list[str]:
    """The command that runs a script, once `env` has done its part."""
    words = _first_line(program)
    if not words or os.path.basename(words[0]) != "env":
        return words
    arguments = words[1:]
    line = " ".join(arguments)
    if not line.startswith("-S"):
        return arguments or words
    words = line.removeprefix("-S").split()
    while len(words) > 1 and (words[0].startswith("-") or "=" in words[0]):
        del words[0]
    return words


def _program(lines: bytes) -> str | None:
    call = _PROGRAM.search(os.fsdecode(lines))
    try:
        return shlex.split(call[1])[0] if call else None
    except (ValueError, IndexError):
        return None


def is_lefthooks(path: Path) -> bool:
    return b"call_lefthook run" in read(path)


def is_pre_commits(path: Path) -> bool:
    return b"# File generated by pre-commit" in read(path)


def hands_on_to_legacy(path: Path) -> bool:
    """Whether this is the pre-commit framework's script, which is meant to run `NAME.legacy` as git runs a hook."""
    if path.name == "post-rewrite":
        return False  # the framework keeps the list of rewritten commits from it
    if not is_pre_commits(path) or cannot_run_lines(path):
        return False
    preamble, assignment, _ = read(path).partition(_INSTALL_PYTHON)
    return bool(assignment) and _is_harmless(_BLOCK.sub(b"", preamble + b"\n"))


def runs_legacy(path: Path) -> bool:
    """Whether it would really do so. This starts the framework as its script does, only to ask for its version."""
    if not hands_on_to_legacy(path):
        return False
    _, _, rest = read(path).partition(_INSTALL_PYTHON)
    quoted, _, _ = rest.partition(b"\n")
    python = os.fsdecode(quoted).strip("'")
    command = (python, "-mpre_commit") if os.access(python, os.X_OK) else ("pre-commit",)
    return _succeeds((*command, "--version"), path.parent)


@functools.cache
def _succeeds(command: tuple[str, ...], place: Path) -> bool:
    try:
        return subprocess.run(command, cwd=place, input=b"", capture_output=True, timeout=5).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
