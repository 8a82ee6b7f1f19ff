"""Codex's `config.toml`, and the table in it that names cairn's MCP server.

Only that table goes through tomlkit. The user's lines are never written out again, because tomlkit regroups arrays of
tables that lie apart, and takes the comments that follow a table away with it.
"""

from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.hosts import settings
from cairn.hosts.fields import mapping

_OPENING = ["# cairn", "[mcp_servers.cairn]"]
_TABLE_LINES = 4  # the opening, `command` and `args`
_ARGUMENTS = ["mcp"]


class _Around(NamedTuple):
    """The file's lines on each side of cairn's table."""

    before: list[str]
    after: list[str]


def load(path: Path) -> dict[str, Any]:
    return _parse(path, settings.read(path))


def has_our_server(path: Path) -> bool:
    """A file that does not have it need not be valid."""
    return _around_our_table(settings.read(path)) is not None


def with_server(path: Path, program: str) -> bytes:
    """The file with cairn's table in it. A server of that name that the user wrote is left as it is."""
    old = settings.read(path)
    server = _server(path)
    if server is not None and (not has_our_server(path) or mapping(server).get("command") == program):
        return old
    rest = without_server(path) if path.exists() else None
    source = _table(program) if rest is None else f"{text.decode(rest)}\n{_table(program)}"
    data = text.encode_like(source, old)
    try:
        _parse(path, data)
    except CairnError:
        raise CairnError(f"a server cannot be appended to {path}", "write mcp_servers as [tables] there") from None
    return data


def without_server(path: Path) -> bytes | None:
    """The file as it was before cairn's table was added. None if there was no file."""
    old = settings.read(path)
    if mapping(_server(path)).keys() - {"command", "args"}:
        # What was added to our table would be left behind in the table before it.
        raise CairnError(f"[mcp_servers.cairn] in {path} has been edited", "delete that table by hand")
    around = _around_our_table(old)
    if around is None:
        return old
    if "\n".join(around.after):
        return text.encode_like("\n".join([*around.before, *around.after]), old)
    if not around.before:
        return None
    # The line break in front of the table came with it.
    return text.encode_like("\n".join(around.before).removesuffix("\r"), old)


def _parse(path: Path, data: bytes) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text.decode(data))
    except (ValueError, RecursionError) as error:
        raise CairnError(f"{path} is not valid TOML ({error})", "correct it and run the command again") from None


def _server(path: Path) -> object:
    return mapping(load(path).get("mcp_servers")).get("cairn")


def _table(program: str) -> str:
    import tomlkit

    table = tomlkit.dumps({"mcp_servers": {"cairn": {"command": program, "args": _ARGUMENTS}}})
    return f"{_OPENING[0]}\n{table}"


def _around_our_table(data: bytes) -> _Around | None:
    lines = text.decode(data, "replace").split("\n")
    bare = [line.removesuffix("\r") for line in lines]
    for start in range(len(lines)):
        end = start + _TABLE_LINES
        if bare[start : start + len(_OPENING)] == _OPENING and _is_our_table("\n".join(bare[start:end])):
            return _Around(lines[:start], lines[end:])
    return None


def _is_our_table(source: str) -> bool:
    import tomlkit

    try:
        server = tomlkit.parse(source).unwrap()["mcp_servers"]["cairn"]
    except tomlkit.exceptions.TOMLKitError:
        return False
    return "command" in server and server.get("args") == _ARGUMENTS
