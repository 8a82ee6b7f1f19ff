"""Distil the sessions that have ended, with nobody watching."""

from cairn.base import text
from cairn.base.errors import BusyError, CairnError, describe
from cairn.clone import ended
from cairn.context.sessions import Session
from cairn.distill import runs
from cairn.distill.asking import Distiller
from cairn.workspace import Workspace


def work_off(workspace: Workspace) -> None:
    """Each is tried once: an agent that fails would otherwise be called again at every hook."""
    # A process that came while we held the lock has left its session to us.
    while ended.any_waiting(workspace):
        try:
            with runs.one_at_a_time(workspace):
                if name := ended.take(workspace):
                    _distil(workspace, name)
        except BusyError:
            return


def _distil(workspace: Workspace, name: str) -> None:
    workspace.reread_config()  # the user may have switched it off during the last call
    if not workspace.config["distill"]:
        return
    workspace.log.index.outdate()
    try:
        runs.unattended(workspace, Session(workspace.log, name), Distiller.from_setting(workspace.config["distill"]))
    except (CairnError, OSError) as error:
        workspace.warn(f"`cairn distill --session {text.one_line(name)}` failed: {describe(error)}")
