"""The hook files of Copilot CLI and Cursor, which have a `version` and a plain list of handlers for each event."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import patterns
from cairn.base.errors import CairnError
from cairn.git import worktree
from cairn.git.removal import Removal
from cairn.git.repo import Repo
from cairn.hosts import hook_lines, settings, user_files
from cairn.hosts.contract import ForUser, Installed, Trouble, Wiring
from cairn.hosts.fields import mapping, mappings

Values = dict[str, Any]

_OURS = patterns.lazy(r"(?<![\w-])cairn-hook'? (?:copilot|cursor)\b")
_SERVER = ("mcpServers", "cairn")


class Files(NamedTuple):
    hooks: Path
    servers: Path


class FlatHooks(NamedTuple):
    in_project: Callable[[Path], Files]  # given the top of a worktree
    in_home: Callable[[], Files]
    handlers: Callable[[Wiring], Mapping[str, Values]]  # by event
    advice: str
    events: tuple[str, ...]
    # Sessions are recorded without these, so one that is missing is no trouble.
    optional_events: tuple[str, ...] = ()

    def install(self, repo: Repo, wiring: Wiring) -> Installed:
        files = self.in_project(repo.root)
        settings.check_not_users(files.hooks)
        # There is no personal project file, so hooks that the team tracks are left as they are.
        if wiring.shared or not (self.hook_files(repo) and worktree.is_tracked(repo, files.hooks)):
            settings.edit(repo, files.hooks, partial(_add_hooks, self.handlers(wiring)), wiring.shared)
        if wiring.mcp:
            settings.edit(repo, files.servers, partial(_add_server, wiring), wiring.shared)
        return Installed(list(files) if wiring.mcp else [files.hooks], self.advice)

    def remove(self, removal: Removal) -> None:
        for files in map(self.in_project, worktree.present(removal.repo)):
            for path, drop in ((files.hooks, _drop_hooks), (files.servers, _drop_server)):
                settings.take_out(removal, path, partial(drop, settings.before_setup(removal.repo, path)))

    def hook_files(self, repo: Repo) -> list[Path]:
        return _if_hooked(self.in_project(repo.root).hooks)

    def trouble(self, repo: Repo) -> Trouble | None:
        return _missing(self.in_project(repo.root).hooks, self.events)

    def lacking(self, repo: Repo) -> list[str]:
        return self._lacking_in(self.in_project(repo.root).hooks)

    def _lacking_in(self, path: Path) -> list[str]:
        return [f"the {event} hook" for event in self.optional_events if _missing(path, [event])]

    def for_user(self, switched_off: Callable[[], Trouble | None] = lambda: None) -> ForUser:
        return ForUser(
            install=self._install_for_user,
            remove=_remove_for_user,
            files=lambda: list(self.in_home()),
            hook_files=lambda: user_files.with_hooks(self.in_home().hooks, _hooked_events),
            trouble=lambda: _missing(self.in_home().hooks, self.events),
            lacking=lambda: self._lacking_in(self.in_home().hooks),
            switched_off=switched_off,
        )

    def _install_for_user(self, wiring: Wiring) -> Installed:
        path = self.in_home().hooks
        user_files.edit(path, partial(_add_hooks, self.handlers(wiring), is_ours=hook_lines.is_for_user))
        return Installed([path])


def _remove_for_user(path: Path) -> list[Path]:
    return user_files.take_out(
        path, partial(_drop_hooks, user_files.before_setup(path), is_ours=hook_lines.is_for_user)
    )


def _missing(path: Path, events: Iterable[str]) -> Trouble | None:
    try:
        hooked = _hooked_events(settings.load(path))
    except CairnError as error:
        return Trouble(error.cause, error.hint, is_damage=True)
    absent = [event for event in events if event not in hooked]
    return Trouble(f"there is no hook for {', '.join(absent)} in {path}") if absent else None


def _if_hooked(path: Path) -> list[Path]:
    return [path] if _hooked_events(settings.peek(path)) else []


def _calls_cairn(line: str) -> bool:
    return bool(_OURS.search(line))


def _hooked_events(values: Values, is_ours: Callable[[str], bool] = _calls_cairn) -> list[str]:
    hooks = mapping(values.get("hooks"))
    return [event for event, handlers in hooks.items() if any(_has_line(each, is_ours) for each in mappings(handlers))]


def _has_line(handler: object, is_ours: Callable[[str], bool]) -> bool:
    return any(is_ours(str(mapping(handler).get(key))) for key in ("bash", "command"))


def _add_hooks(wanted: Mapping[str, Values], values: Values, is_ours: Callable[[str], bool] = _calls_cairn) -> None:
    """One that is already right keeps its place."""
    if not values.get("hooks"):
        values.setdefault("version", 1)
    hooks = values.setdefault("hooks", {})
    for event, handler in wanted.items():
        handlers = hooks.setdefault(event, [])
        if [each for each in handlers if _has_line(each, is_ours)] != [handler]:
            handlers[:] = [*(other for other in handlers if not _has_line(other, is_ours)), handler]


def _drop_hooks(original: Values, values: Values, is_ours: Callable[[str], bool] = _calls_cairn) -> None:
    """With whatever was only added to hold them."""
    events = _hooked_events(values, is_ours)
    if not events:
        return
    hooks = values["hooks"]
    for event in events:
        hooks[event] = [handler for handler in hooks[event] if not _has_line(handler, is_ours)]
        if not hooks[event] and event not in mapping(original.get("hooks")):
            del hooks[event]
    if not hooks:
        for key in {"hooks", "version"} - original.keys():
            values.pop(key, None)


def _add_server(wiring: Wiring, values: Values) -> None:
    settings.set_value(values, _SERVER, {"type": "stdio", "command": wiring.cairn_program, "args": ["mcp"]})


def _drop_server(original: Values, values: Values) -> None:
    if "cairn" in mapping(values.get("mcpServers")):
        settings.set_value(values, _SERVER, None)
        if "mcpServers" in original:
            values.setdefault("mcpServers", {})
