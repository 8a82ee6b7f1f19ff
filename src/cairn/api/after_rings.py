"""The catch-up after a hook's ring. It runs at every turn's end, so it loads and does only what cannot wait."""

from contextlib import closing

from cairn import catchup
from cairn.api.for_hooks import ForHooks
from cairn.base.errors import BusyError
from cairn.clone import departure, ended, errands, offers, repeats, spool
from cairn.git.locate import locate
from cairn.install import presence
from cairn.recall import cueing, projects
from cairn.sessions import late_writers, rereading_progress, watching
from cairn.sessions.turns import label
from cairn.workspace import Workspace


class AfterRings(ForHooks):
    def catch_up(self, occasion: str = "", wait: float = 2) -> None:
        """Never raises. `occasion` is one of those that automatic sync knows, and `wait` is for the clone's lock."""
        if spool.is_distilling():
            return
        try:
            with closing(departure.Stay(locate(str(self._path)).state_dir)) as stay, self._workspace() as workspace:
                if not stay.is_welcome or catchup.only_settles(workspace, occasion):
                    return
                if occasion in (errands.TURN, errands.END):
                    late_writers.await_transcripts(workspace)
                with catchup.tolerated(workspace, "cannot sync"):
                    _sync(workspace, occasion)
                _upkeep(workspace, wait, ends_a_turn=occasion == errands.TURN)
        except BusyError:
            return  # the lock's holder looks at the spool again when it is done
        except Exception as error:
            self._on_warning(f"catch-up failed: {type(error).__name__}: {error}")


def _sync(workspace: Workspace, occasion: str) -> None:
    if occasion:
        errands.ask(workspace, occasion)
    if errands.waiting(workspace):
        from cairn.sharing import automatic

        automatic.work_off(workspace)


def _upkeep(workspace: Workspace, wait: float, ends_a_turn: bool) -> None:
    catchup.note_memory(workspace)
    catchup.run(workspace, wait)
    live = [watched for watched in watching.file(workspace).read().values() if watched.live]
    is_between_turns = ends_a_turn and bool(live)
    presence.keep_git_hooks(workspace)
    catchup.back_up(workspace, lightly=is_between_turns)
    workspace.silence.mend_copies()
    if is_between_turns:
        projects.note_under_way(workspace)
    else:
        projects.remember(workspace)
    if rereading_progress.is_due(workspace):
        from cairn.sessions import rereading

        rereading.of_all(workspace)
    cueing.follow_commits(workspace)  # so that no session's start has to
    offers.forget_old_sessions(str(workspace.repo.state_dir))
    repeats.forget_old_sessions(str(workspace.repo.state_dir))
    cueing.renew_for_prompts(workspace, but_for=_lone_session(live) if is_between_turns else None)
    if ended.any_waiting(workspace):
        from cairn.distill import after_sessions

        after_sessions.work_off(workspace)
    if not spool.is_waited_for():
        from cairn.clone import packing

        with catchup.tolerated(workspace, "cannot pack cairn's objects"):
            packing.pack_if_due(workspace)
        if not watching.any_live(workspace):  # its next turn would outdate the briefing
            from cairn.api import preparing

            workspace.close()
            preparing.prepare(workspace.repo.root)


def _lone_session(live: list[watching.Watched]) -> str | None:
    """Its cue can wait: it is not offered to itself, and another session's start makes those that are missing.

    With no process to watch, one that its start took for lost may still be running.
    """
    return label(live[0].session) if len(live) == 1 and not live[0].is_unwatchable else None
