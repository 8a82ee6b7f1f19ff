"""The folders of the setting `exclude`. Hooks import this and have no time for YAML, so they read a copy."""

import json
import os
import sys

from cairn.base import machine
from cairn.base.errors import CairnError

KEY = "exclude"


def folder_around(places: list[str]) -> str | None:
    """The excluded folder that holds one of the places. Raises if the user's settings cannot be read."""
    source = _source()
    if not _names_the_key(source):
        return None
    copied = _copied(source)
    folders = _parsed() if copied is None else copied
    if around := _around(places, folders):
        return around[0]
    if copied is None:
        _copy(source, folders)
    return None


def covers(places: list[str]) -> bool:
    """While the user's settings cannot be read, every folder counts as excluded."""
    try:
        return folder_around(places) is not None
    except (CairnError, OSError):
        return True


def was_ever_used() -> bool:
    return os.path.exists(_changes_path()) or _names_the_key(_source())


def note_changes(folders: list[str]) -> None:
    """Those that enter or leave the setting. No hook leaves a trace in one, so only this tells later that it was."""
    if folders:
        os.makedirs(machine.data_dir(), exist_ok=True)
        with open(os.open(_changes_path(), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
            file.write(b"".join(os.fsencode(folder) + b"\0" for folder in folders))


def changes_around(places: list[str]) -> int:
    """How often a folder that holds one of the places has entered or left the setting."""
    try:
        with open(_changes_path(), "rb") as file:
            return len(_around(places, os.fsdecode(file.read()).split("\0")[:-1]))
    except FileNotFoundError:
        return 0


def renew_copy() -> None:
    _copy(_source(), _parsed())


def _around(places: list[str], folders: list[str]) -> list[str]:
    """Also by what they are, since a folder has other names through links or in another letter case."""
    names = {each for place in places for each in _with_parents(place)}
    identities = set(map(_identity, names)) - {None}
    return [folder for folder in folders if folder in names or _identity(folder) in identities]


def _names_the_key(source: str) -> bool:
    return KEY in source.replace("\0", "").lower()  # UTF-16 has a zero beside each letter


def _changes_path() -> str:
    return os.path.join(machine.data_dir(), "excluded-changes")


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
    place = place.partition("\0")[0]  # a transcript may say anything
    for path in (os.path.abspath(place), os.path.realpath(place)):
        while path not in found:
            found.add(path)
            path = os.path.dirname(path)
    return found


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
