"""Asking the user's own agent what a session taught."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.opening import Opened, ignore
from cairn.base.errors import CairnError, UsageError
from cairn.clone import spool

if TYPE_CHECKING:
    from cairn.api.outcomes.distilling import Distilled
    from cairn.distill.asking import Distiller


class Distilling(Opened):
    def distill(
        self,
        *,
        session: str | None = None,
        agent: str | None = None,
        command: str | None = None,
        again: bool = False,
        on_status: Callable[[str], None] = ignore,
    ) -> "Distilled":
        """Have an agent, or a shell command, propose candidates from a session: by default this branch's latest.

        With neither, it is the setting `distill`, or else the session's own agent. The same one is asked about a
        session that has gained nothing only with `again`.
        """
        from cairn.api.outcomes.distilling import Distilled
        from cairn.context import sessions
        from cairn.distill import runs

        for given in (session, agent, command):
            if given is not None and not (isinstance(given, str) and given.strip()):
                raise UsageError(f"{given!r} names no session, agent or command", "give some text, or leave it out")
        arguments.check_names(session, command)
        named = _named(agent, command)
        if spool.is_distilling():
            raise CairnError("distilling cannot start itself", "give a command that does not call `cairn distill`")
        with self._writing() as workspace:
            chosen = sessions.find(workspace.log, session) if session else runs.latest_session(workspace)
            distiller = named or runs.usual_distiller(workspace, chosen)
            return Distilled.of(chosen.id, runs.by_hand(workspace, chosen, distiller, again, on_status))


def _named(agent: str | None, command: str | None) -> "Distiller | None":
    from cairn.distill import one_shot
    from cairn.distill.asking import Distiller

    if agent and command:
        raise UsageError("an agent and a command were both given", "give one of them")
    if agent:
        return Distiller(agent=arguments.choice(agent, "distilling agent", one_shot.HOSTS))
    return Distiller(command=command) if command else None
