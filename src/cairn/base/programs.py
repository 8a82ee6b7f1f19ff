"""Where this installation's commands are. Hooks import this, so it stays light: `shutil` is not."""

import os
import sys

from cairn.base.errors import CairnError


def program(name: str) -> str:
    """By a path that works where the user's PATH is not set up."""
    if beside := _among(name, [os.path.dirname(os.path.abspath(sys.argv[0]))]):
        return beside
    import sysconfig

    if path := _among(name, [sysconfig.get_path("scripts")]) or _on_path(name):
        return path
    raise CairnError(f"{name} is not installed beside cairn", "install the package with pip, pipx or uv")


def for_a_shell() -> str:
    """How an agent's shell reaches cairn, unquoted."""
    return "cairn" if _on_path("cairn") else program("cairn")


def _on_path(name: str) -> str | None:
    path = os.environ.get("PATH", os.defpath)
    return _among(name, path.split(os.pathsep)) if path else None


def _among(name: str, folders: list[str]) -> str | None:
    paths = (os.path.join(folder, name) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
