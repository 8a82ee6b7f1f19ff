"""Setting a clone up, its settings and its health."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.arguments import Names
from cairn.api.opening import Opened, Progress, ignore
from cairn.base.errors import CairnError, UsageError
from cairn.base.values import Listing

if TYPE_CHECKING:
    from cairn.api.outcomes.upkeep import Health, Initialized, Setting, Settings
    from cairn.install.setup import Step
    from cairn.workspace import Workspace


class Upkeep(Opened):
    def init(self, agents: Names = (), *, yes: bool = False, on_progress: Progress = ignore) -> "Initialized":
        """Install the hooks, read existing transcripts and take a first snapshot. A step that fails stops no other."""
        from cairn.api import preparing
        from cairn.api.outcomes.upkeep import Initialized
        from cairn.briefing import resume
        from cairn.briefing.viewpoint import Viewpoint
        from cairn.clone import spool
        from cairn.install import first_run, next_step
        from cairn.recall import learned
        from cairn.sharing import unpulled

        with self._writing() as workspace:
            steps = first_run.set_up(
                workspace, arguments.names(agents), on_progress, partial(self._begin_syncing, workspace, yes)
            )
            steps += first_run.team_steps(unpulled.awaits_first_pull(workspace))
            view = Viewpoint(workspace)
            found = learned.so_far(view)
            initialized = Initialized(
                tuple(steps),
                resume.Briefing(view, workspace.config["budget"]),
                found,
                next_step.choose(workspace, steps, found.agents, found.unreviewed),
            )
        if not spool.is_waited_for():
            preparing.prepare(self._path)
        return initialized

    def hook_setup(self, agents: Names = (), *, shared: bool = False, mcp: bool = False) -> Listing["Step"]:
        """Install git's hooks, and those of the named agents or of all that are on this machine."""
        from cairn.install import setup

        with self._writing() as workspace:
            return Listing(setup.install(workspace, arguments.names(agents), shared, mcp))

    def hook_remove(self, agents: Names = (), *, shared: bool = False) -> Listing["Step"]:
        """Remove the named agents' hooks, or all of cairn's. Tracked files change only if `shared`."""
        from cairn.install import setup

        with self._workspace() as workspace:
            return Listing(setup.remove(workspace, arguments.names(agents), shared))

    def doctor(self, *, fix: bool = False) -> "Health":
        """Check refs, index, locks, hooks, memory and remotes. With `fix`, repair what can be."""
        from cairn import doctor
        from cairn.api.outcomes.upkeep import Health

        with self._workspace() as workspace:
            findings = tuple(doctor.examine(workspace, fix))
            return Health(all(finding.status != "error" for finding in findings), findings)

    def settings(self) -> "Settings":
        """Every setting, with where its value comes from."""
        from cairn.api.outcomes.upkeep import Setting, Settings

        with self._workspace() as workspace:
            return Settings(Setting.of(workspace.config, key) for key in workspace.known_settings)

    def setting(self, key: str) -> "Setting":
        """One setting, with where its value comes from."""
        from cairn.api.outcomes.upkeep import Setting
        from cairn.clone import config

        with self._workspace() as workspace:
            return Setting.of(workspace.config, config.known_key(key, workspace.known_settings))

    def configure(self, key: str, value: str | int | bool | Sequence[str] | None) -> "Setting":
        """Set a key for this clone or, with None, remove this clone's value. A list gains the value or values."""
        from cairn.clone import config, spool
        from cairn.install import presence
        from cairn.recall import cueing
        from cairn.sharing import releasing, team_remote

        with self._workspace() as workspace:
            key = config.known_key(key, workspace.known_settings)
            words = as_typed(key, value, is_list=workspace.known_settings[key].holds_many)
            workspace.mend_config()
            if key == "sync" and [arguments.word(given or "") for given in words] == ["auto"]:
                self._ask_before_hooks_push(workspace)
            if key == "team_remote" and value is None:
                team_remote.withdraw(workspace)
            for given in words:
                if key == "private":
                    releasing.change_patterns(workspace, given)
                else:
                    workspace.config.set(key, given)
            workspace.reread_config()
            with suppress(CairnError):  # another setting may still need mending
                cueing.note_settings(workspace)
            if key == "sync":
                presence.keep_git_hooks(workspace)
        if key == "remind" and not self.setting(key).value:
            spool.withdraw_messages(str(workspace.repo.state_dir))
        return self.setting(key)

    def _ask_before_hooks_push(self, workspace: "Workspace", yes: bool = False) -> None:
        """Scripts are not asked: for them, the setting is the consent."""
        from cairn.sharing import first_push

        if self._ask and (request := first_push.request_for_hooks(workspace)):
            self._confirm(request, yes)

    def _begin_syncing(self, workspace: "Workspace", yes: bool, has_read_sessions: bool) -> None:
        """The pull spares a new clone's first session from waiting for the whole of the team's history."""
        from cairn.clone import errands
        from cairn.sharing import automatic

        if has_read_sessions and errands.pushes_to_team(workspace):
            try:
                self._ask_before_hooks_push(workspace, yes)
            except CairnError:
                workspace.config.set("sync", "pull")
                workspace.warn("you declined, so this clone's `sync` is now `pull`, unless CAIRN_SYNC overrides that")
        if errands.ask(workspace, errands.START):
            automatic.work_off(workspace, only="pull")


def as_typed(key: str, value: object, is_list: bool) -> Sequence[str | None]:
    """The values as the command line would give them, one at a time."""
    if value is None:
        return [None]
    if isinstance(value, str | int | os.PathLike):
        return [str(value)]
    if is_list and isinstance(value, list | tuple | set):
        return arguments.names(value)
    raise UsageError(f"{key} cannot be {value!r}", "give text, a number or a bool; or a list, if the setting is one")
