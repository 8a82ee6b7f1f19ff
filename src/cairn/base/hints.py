"""Parts of the commands that messages suggest."""

import os
import shlex


def memory_options(agent: str, path: str | os.PathLike[str] | None = None) -> str:
    """What a command needs in order to mean the same memory."""
    options = "" if agent == "claude" else f" --agent {agent}"
    return f"{options} --path {shlex.quote(os.fspath(path))}" if path else options


def restore(snapshot: str, agent: str, path: str | os.PathLike[str] | None = None) -> str:
    return f"cairn recall memory restore {snapshot[:7]}{memory_options(agent, path)}"


def purge(file: str, agent: str) -> str:
    return f"cairn forget --memory {shlex.quote(file)} --purge{memory_options(agent)}"


def release(file: str, agent: str) -> str:
    return f"cairn release {shlex.quote(file)}{memory_options(agent)}"
