"""Which machine this is. A laptop's name changes with the network, so it is known by a stored id.

Hooks import this, so it stays light.
"""

import os
import sys

_ID_DIGITS = 32


def name() -> str:
    """What to call this machine now."""
    return os.uname().nodename


def identity() -> str:
    """Made on first use. Where nothing can be stored, the name has to do."""
    own_id, _ = _read() or _create()
    return own_id


def first_name() -> str:
    """The name that it had when it got its id."""
    _, first = _read() or _create()
    return first


def is_this(machine_id: str | None, machine_name: str | None) -> bool:
    """By the id or, for what was recorded without one, by the name. It stores nothing."""
    own_id, first = _read() or (name(), name())
    return machine_id == own_id if machine_id else machine_name in (first, name())


def data_dir() -> str:
    """The user data directory, found without platformdirs, which is too slow to import here."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    base = os.environ.get("XDG_DATA_HOME", "").strip() or os.path.expanduser(usual)
    return os.path.join(base, "cairn")


def _path() -> str:
    # Machines that share a home directory must not share an id. The system's own is not for publishing.
    system = _first_line("/etc/machine-id")
    return os.path.join(data_dir(), "machines", system if system.isalnum() else "this")


def _read() -> tuple[str, str] | None:
    stored_id, _, stored_name = _first_line(_path()).partition(" ")
    return (stored_id, stored_name) if len(stored_id) == _ID_DIGITS and stored_name else None


def _create() -> tuple[str, str]:
    path, new_id = _path(), os.urandom(_ID_DIGITS // 2).hex()
    draft = f"{path}.{new_id}.tmp"
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(draft, "wb") as file:
            file.write(os.fsencode(f"{new_id} {name() or 'localhost'}\n"))
        try:
            os.link(draft, path)  # of two first users, only one can do this
        except OSError:
            if _read() is None:  # it is damaged, or the file system has no links
                os.replace(draft, path)
    except OSError:
        pass  # the home directory is read-only or full
    if os.path.exists(draft):
        os.unlink(draft)
    return _read() or (name(), name())


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(512)).strip()
    except OSError:
        return ""
