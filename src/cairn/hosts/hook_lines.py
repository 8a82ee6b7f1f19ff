"""The shell lines by which hosts call cairn, and their places among a host's hooks. Nothing here touches a file."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from cairn.base import patterns
from cairn.clone import reach
from cairn.hosts.contract import Wiring
from cairn.hosts.fields import mapping, mappings

_OURS = patterns.lazy(r"(?<![\w-])cairn-hook'? \w+(?: [\w-]+)* \|\| true")
_FOR_USER = patterns.lazy(r"cairn-hook'? \w+ --global(?: [\w-]+)* \|\| true")
_WATCHED = "CAIRN_HOST_PID=$PPID"
_MISSING = "This project uses cairn, which is not on your PATH. To get it, run in a clone of cairn: pipx install ."


class HookPosition(NamedTuple):
    event: str
    group: int
    handler: int  # within the group


def calls_cairn(line: str) -> bool:
    return bool(_OURS.search(line))


def is_for_user(line: str) -> bool:
    """Whether `init --global` wrote it. Any other call of cairn in the user's settings is the user's own."""
    return _WATCHED in line and bool(_FOR_USER.search(line))


def hook_line(wiring: Wiring, agent: str, *words: str) -> str:
    """The shell line that a host runs. It succeeds even when cairn is gone, and tells cairn which process to watch.

    `words` are for a host whose payload does not name the event.
    """
    origin = [reach.GLOBAL] if wiring.for_user else [reach.SHARED] if wiring.shared else []
    program = shlex.quote(wiring.hook_program)
    call = f"{_WATCHED} {program} {' '.join([agent, *origin, *words])} || true"
    if not wiring.shared:
        return call
    return f"if command -v {program} >/dev/null; then {call}; else {_where_missing(agent)}; fi"


def _where_missing(agent: str) -> str:
    """What a shared hook does for a teammate without cairn. Only the user's first `mkdir` of the mark succeeds."""
    if agent in ("claude", "codex", "gemini"):
        # `:` does nothing. Its words are those by which cairn 0.1 knows a line as its own.
        opening = f": cairn-hook {agent} || true; "
        mark, say = "cairn-notice", f"echo '{json.dumps({'systemMessage': _MISSING})}'"
    else:
        # These have no reply for the person. A line in their log must not use up the notice that is shown.
        opening = ""
        mark, say = f"cairn-notice-{agent}", f"echo '{_MISSING}' >&2"
    is_first = f'mkdir -p "$HOME/.local/state" 2>/dev/null && mkdir "$HOME/.local/state/{mark}" 2>/dev/null'
    return f"{opening}cat >/dev/null; {is_first} && {say} || true"


def set_hooks(
    settings: dict[str, Any], handlers: Mapping[str, dict[str, Any]], is_ours: Callable[[str], bool] = calls_cairn
) -> None:
    """Make cairn's hooks exactly these, by event. One that is already right keeps its place."""
    if handlers:
        settings.setdefault("hooks", {})
    elif not settings.get("hooks"):
        return
    hooks = settings["hooks"]
    for event in dict.fromkeys([*hooks, *handlers]):
        groups = hooks.get(event, [])
        ours = [handler for group in mappings(groups) for handler in _our_handlers(group, is_ours)]
        wanted = [handlers[event]] if event in handlers else []
        if ours == wanted:
            continue
        if ours:
            groups[:] = [group for group in groups if _keeps_others(group, is_ours)]
        if wanted:
            hooks.setdefault(event, []).append({"hooks": wanted})
        elif not groups:
            del hooks[event]
            if not hooks:
                del settings["hooks"]


def _our_handlers(group: object, is_ours: Callable[[str], bool]) -> list[dict[str, Any]]:
    return [handler for handler in mappings(mapping(group).get("hooks")) if is_ours(_line(handler))]


def _keeps_others(group: Any, is_ours: Callable[[str], bool]) -> bool:
    """Drop cairn's handlers from a group, and say whether the group is still needed."""
    if not _our_handlers(group, is_ours):
        return True
    group["hooks"] = [handler for handler in group["hooks"] if not is_ours(_line(handler))]
    return bool(group["hooks"])


def hook_positions(values: dict[str, Any], is_ours: Callable[[str], bool] = calls_cairn) -> Iterator[HookPosition]:
    """Where each of cairn's handlers is."""
    for event, groups in mapping(values.get("hooks")).items():
        for group_number, group in enumerate(mappings(groups)):
            for number, handler in enumerate(mappings(group.get("hooks"))):
                if is_ours(_line(handler)):
                    yield HookPosition(event, group_number, number)


def _line(handler: object) -> str:
    return str(mapping(handler).get("command"))
