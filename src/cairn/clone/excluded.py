"""The folders of the setting `exclude`. Hooks import this and have no time for YAML, so they read a copy."""

import json
import os
import sys

from cairn.base import machine

KEY = "exclude"


def folder_around(places: list[str]) -> str | None:
    """The excluded folder that holds one of the places. Raises if the user's settings cannot be read."""
    source = _source()
    if KEY not in source.replace("\0", "").lower():  # UTF-16 has a zero beside each letter
        return None
    copied = _copied(source)
    folders = _parsed() if copied is None else copied
    # By what they are and not by name, since a folder has other names through links or in another letter case.
    around = {_identity(each) for place in places for each in _with_parents(place)} - {None}
    for folder in folders:
        if _identity(folder) in around:
            return folder
    if copied is None:
        _copy(source, folders)
    return None


def renew_copy() -> None:
    _copy(_source(), _parsed())


def _source() -> str:
    """All that may be the user's settings: one under a wrong name has to be refused, not passed over."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.config"
    source = ""
    for base in filter(None, (os.environ.get("XDG_CONFIG_HOME", "").strip(), os.path.expanduser(usual))):
        folder = os.path.join(base, "cairn")
        for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            path = os.path.join(folder, name)
            if name.lower() in ("config.yaml", "config.yml") and os.path.isfile(path):
                with open(path, encoding="latin-1") as file:
                    source += f"{name}\n{file.read()}\n"
    return source


def _parsed() -> list[str]:
    from cairn.clone import config

    return config.excluded_folders()


def _copy_path() -> str:
    return os.path.join(machine.data_dir(), "excluded.json")


def _copied(source: str) -> list[str] | None:
    try:
        with open(_copy_path(), "rb") as file:
            made_from, folders = json.load(file)
        return list(map(str, folders)) if made_from == source else None
    except (OSError, ValueError, TypeError):
        return None


def _copy(source: str, folders: list[str]) -> None:
    """One that is half written is not valid JSON, and so is made again."""
    try:
        os.makedirs(machine.data_dir(), exist_ok=True)
        with open(os.open(_copy_path(), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="ascii") as file:
            json.dump([source, folders], file)
    except OSError:
        return  # the next hook reads the settings themselves


def _with_parents(place: str) -> set[str]:
    found = set()
    for path in (os.path.abspath(place), os.path.realpath(place)):
        while path not in found:
            found.add(path)
            path = os.path.dirname(path)
    return found


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
