"""Hooks and settings for all of the user's repositories. None of this needs a repository."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.arguments import Names
from cairn.api.opening import Ask, Warn, confirm, described_errors, log_warning
from cairn.api.upkeep import as_typed
from cairn.base.errors import CairnError, ConsentError, UsageError

if TYPE_CHECKING:
    from cairn.api.outcomes.control import Uninstalled
    from cairn.api.outcomes.upkeep import InitializedGlobally, Setting, Settings
    from cairn.clone.config import Config

_NEXT = "Start an agent in any repository. `cairn init` there also takes in its earlier sessions."
_OF_ONE_PROJECT = ("team_remote", "personal_remote")


class Everywhere:
    @staticmethod
    def init_global(
        agents: Names = (),
        *,
        exclude: Names = (),
        yes: bool = False,
        ask: Ask | None = None,
        on_warning: Warn = log_warning,
    ) -> "InitializedGlobally":
        """Install user-level hooks, which record and brief in every repository outside the folders of `exclude`."""
        from cairn.api.outcomes.upkeep import InitializedGlobally
        from cairn.clone import config
        from cairn.install import everywhere

        with described_errors():
            names = everywhere.chosen(arguments.names(agents))
            settings = _users_config(on_warning)
            wanted = (_folder(given, on_warning) for given in arguments.names(exclude))
            excluded = tuple(dict.fromkeys([*settings[config.EXCLUDE], *wanted]))
            added = [folder for folder in excluded if folder not in settings[config.EXCLUDE]]
            changed = [str(path) for name in names for path in everywhere.would_change(name)]
            if added:
                changed.append(str(config.user_config_path()))
            if changed:
                confirm(_request(changed, excluded), yes, ask)
            _set(settings, config.EXCLUDE, added)  # first, so that no hook ever runs there
            steps = tuple(map(everywhere.set_up, names)) or (everywhere.none_found(),)
            will_run = any(map(everywhere.will_run, steps))
            return InitializedGlobally(steps, tuple(changed), excluded, _NEXT if will_run else None)

    @staticmethod
    def uninstall_global() -> "Uninstalled":
        """Take out what `init_global` put in the hosts' settings. Each clone's own hooks and all data stay."""
        from cairn.api.outcomes.control import Uninstalled
        from cairn.install import everywhere

        with described_errors():
            return Uninstalled(tuple(everywhere.remove()), False)

    @staticmethod
    def global_settings(*, on_warning: Warn = log_warning) -> "Settings":
        """Every setting as the user's own file leaves it."""
        from cairn.api.outcomes.upkeep import Setting, Settings

        with described_errors():
            settings = _users_config(on_warning)
            return Settings(Setting.of(settings, key) for key in settings.known)

    @staticmethod
    def global_setting(key: str, *, on_warning: Warn = log_warning) -> "Setting":
        """One setting as the user's own file leaves it."""
        from cairn.api.outcomes.upkeep import Setting
        from cairn.clone import config

        with described_errors():
            settings = _users_config(on_warning)
            return Setting.of(settings, config.known_key(key, settings.known))

    @staticmethod
    def configure_global(
        key: str, value: str | int | bool | Sequence[str] | None, *, on_warning: Warn = log_warning
    ) -> "Setting":
        """Set a key for all of the user's repositories or, with None, remove it. A list gains the value or values."""
        from cairn.api.outcomes.upkeep import Setting
        from cairn.clone import config

        with described_errors():
            settings = _users_config(on_warning, mending=True)
            key = config.known_key(key, settings.known)
            words = as_typed(key, value, settings.known[key].holds_many)
            if key == config.EXCLUDE:
                words = [None if word is None else _folder(word, on_warning) for word in words]
            _set(settings, key, words)
            if key in _OF_ONE_PROJECT and value is not None:
                on_warning(f"all your projects would mix their notes there; {key} is better set in each clone")
            return Setting.of(_users_config(lambda _: None, mending=True), key)

    @staticmethod
    def stop_excluding(folders: Names, *, on_warning: Warn = log_warning) -> "Setting":
        """Take folders out of the setting `exclude`, and keep the others."""
        from cairn.api.outcomes.upkeep import Setting
        from cairn.clone import config, excluded

        with described_errors():
            paths = [_absolute(given) for given in arguments.names(folders)]
            _users_config(on_warning, mending=True).stop_excluding(paths)
            excluded.note_changes(paths)
            for path in paths:
                if around := excluded.folder_around([path]):
                    on_warning(f"{path} stays excluded, as part of {around}")
            return Setting.of(_users_config(lambda _: None, mending=True), config.EXCLUDE)


def _users_config(warn: Warn, mending: bool = False) -> "Config":
    from cairn.clone.config import Config
    from cairn.workspace import known_settings

    return Config(None, None, warn, known_settings(), mending)


def _set(settings: "Config", key: str, words: Sequence[str | None]) -> None:
    from cairn.clone import excluded

    if key == excluded.KEY:
        leaving = settings[key] if None in words else ()
        excluded.note_changes([*leaving, *filter(None, words)])
    for word in words:
        settings.set(key, word)
    if words and settings[excluded.KEY]:
        with suppress(CairnError):  # another setting may still need mending
            excluded.renew_copy()


def _absolute(given: str) -> str:
    if not given.strip():
        raise UsageError("a folder to exclude has no name", "give its path")
    return os.path.abspath(os.path.expanduser(given))


def _folder(given: str, warn: Warn) -> str:
    folder = _absolute(given)
    if not os.path.isdir(folder):
        warn(f"there is no folder {folder}; it is excluded all the same")
    return folder


def _request(changed: Sequence[str], excluded: Sequence[str]) -> ConsentError:
    outside = f" outside {', '.join(excluded)}" if excluded else ""
    details = (
        "This changes:",
        *(f"  {path}" for path in changed),
        f"From now on, agents' sessions are recorded in every repository of yours{outside}, in its .git.",
        "Agents may write and read notes unasked. Nothing is published until you push.",
    )
    question = "Record and brief agents in every repository?"
    return ConsentError("this records agents' sessions in every repository", details, question=question)
