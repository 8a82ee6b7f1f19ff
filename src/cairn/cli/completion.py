"""What Tab offers for the values of arguments and options. Every command imports this, so it loads the rest late."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import typer


def among(words: Sequence[str]) -> Callable[[], list[str]]:
    return lambda: list(words)


def settings() -> list[tuple[str, str]]:
    from cairn.api import completing

    return list(completing.settings().items())


def setting_values(context: typer.Context) -> list[str]:
    from cairn.api import completing

    return list(completing.values_of(context.params.get("name") or ""))


def kinds(context: typer.Context) -> list[str]:
    from cairn.api import completing

    return [*completing.searchable_kinds(), *(["memory"] if context.info_name == "search" else [])]


def branches(context: typer.Context) -> list[str]:
    from cairn.api import completing

    return completing.branches(_start(context))


def remotes(context: typer.Context) -> list[str]:
    from cairn.api import completing

    return completing.remotes(_start(context))


def _start(context: typer.Context) -> Path:
    """No command runs at a Tab, so `-C` has not changed the directory."""
    return Path(os.path.expanduser(context.find_root().params.get("directory") or "."))
