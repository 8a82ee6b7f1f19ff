"""The values that a shell can offer at a Tab. Nothing here catches up, writes or fails."""

from collections.abc import Mapping
from pathlib import Path

from cairn.base.errors import CairnError
from cairn.context import kinds
from cairn.git import history
from cairn.git.repo import Repo
from cairn.workspace import known_settings

_BRANCHES = "refs/heads/"


def settings() -> Mapping[str, str]:
    """Each key with what it means."""
    return {key: setting.help for key, setting in known_settings().items()}


def values_of(key: str) -> tuple[str, ...]:
    setting = known_settings().get(key)
    if setting is None:
        return ()
    return ("true", "false") if setting.type == "switch" else setting.choices


def searchable_kinds() -> tuple[str, ...]:
    return (*kinds.NOTES, *kinds.named("session"), "commit")


def branches(start: Path) -> list[str]:
    try:
        return [ref.removeprefix(_BRANCHES) for ref in Repo(start).refs(_BRANCHES)]
    except (CairnError, OSError):
        return []


def remotes(start: Path) -> list[str]:
    try:
        return history.remote_names(Repo(start))
    except (CairnError, OSError):
        return []
