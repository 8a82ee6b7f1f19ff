"""Run the git executable."""

import os
import re
import signal
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from cairn.base.errors import GitError
from cairn.git.variables import LEAKED_VARIABLES

_SETTINGS = {
    # Without this a background `git status` takes index.lock, and the user's own commit fails.
    "GIT_OPTIONAL_LOCKS": "0",
    # Git's messages are matched in a few places, so they must not be translated.
    "LANGUAGE": "C",
}
# Every way in which git, ssh or a credential manager could ask for something.
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# These change what a diff holds and what a path means.
_TASTE_VARIABLES = frozenset(
    {"GIT_DIFF_OPTS", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_LITERAL_PATHSPECS", "GIT_NOGLOB_PATHSPECS"}
)
# Git's defaults for the settings that change output which cairn parses. Patch ids are compared between clones, so they
# must not depend on anyone's taste either.
_DEFAULTS = (
    "color.diff=never",
    "core.bigFileThreshold=512m",
    "core.quotePath=true",
    "diff.algorithm=myers",
    "diff.ignoreSubmodules=none",
    "diff.indentHeuristic=true",
    f"diff.orderFile={os.devnull}",
    "diff.renameLimit=1000",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.showRoot=true",
    "log.showSignature=false",
)
PLAIN_OUTPUT = tuple(word for setting in _DEFAULTS for word in ("-c", setting))

_LINES_OF_A_COMPLAINT = 3


def lines(names: Iterable[str]) -> str:
    """The input of a command that reads one name a line."""
    return "".join(f"{name}\n" for name in names)


def user_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in LEAKED_VARIABLES}


def attempt(
    directory: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    unattended_seconds: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """With `unattended_seconds`, git has no terminal to prompt on, and is ended with its children after that long."""
    command = ["git", "-C", str(directory), *arguments]
    inherited = {name: value for name, value in user_environment().items() if name not in _TASTE_VARIABLES}
    environment = {**inherited, **_SETTINGS, **(_NO_PROMPTS if unattended_seconds else {}), **(env or {})}
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=bool(unattended_seconds),
        )
    except FileNotFoundError:
        raise GitError("git is not on the PATH", "install git 2.33 or newer") from None
    with child:
        try:
            out, err = child.communicate(stdin, unattended_seconds)
        except BaseException:
            if unattended_seconds:
                _end(child)
            raise
    return subprocess.CompletedProcess(command, child.returncode, out, err)


def _end(child: "subprocess.Popen[bytes]") -> None:
    """With its children, and gently first, so that git removes its locks."""
    for sign in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(child.pid, sign)
            child.wait(1)


def run(directory: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    result = attempt(directory, *arguments, stdin=stdin, env=env)
    if result.returncode:
        command = next(word for word in arguments if not word.startswith("-") and "=" not in word)
        raise GitError(f"git {command} failed ({complaint(result)})", "mend that and run the command again")
    return result.stdout


def complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    """The lines of git's stderr that say what went wrong."""
    # A remote's words come with the protocol's NUL, and with git's codes for clearing the line.
    printable = re.sub(r"\x1b\[[0-9;]*[A-Za-z]|\x00", "", result.stderr.decode(errors="replace"))
    said = []
    for line in map(str.strip, printable.splitlines()):
        if not line or line.startswith(("hint:", "warning:", "Warning:", "To ")):
            continue
        said.append(line.removeprefix("fatal: ").removeprefix("error: ").rstrip("."))
        if line.startswith("fatal:") or len(said) == _LINES_OF_A_COMPLAINT:
            break
    return ": ".join(dict.fromkeys(said)) or f"exit status {result.returncode}"
