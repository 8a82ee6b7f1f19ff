"""The briefings that the hooks give at a start, with nobody watching."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cairn import catchup, hosts
from cairn.api.for_hooks import ForHooks
from cairn.base import clock, text
from cairn.base.errors import BusyError, CairnError
from cairn.briefing import resume
from cairn.briefing.viewpoint import Viewpoint
from cairn.clone import errands, offers, spool
from cairn.git.locate import LOG_REF
from cairn.install import presence
from cairn.recall import cueing
from cairn.sessions import watching
from cairn.workspace import Workspace

_CATCH_UP_SECONDS = 4
_CUEING_SECONDS = 1
_PULL_SECONDS = 2
_FOREGROUND_PULL_SECONDS = 8  # which leaves the hook time for the briefing
_SUBAGENT_WAIT_SECONDS = 1
_ERROR_CHARACTERS = 500


class Greeting(NamedTuple):
    context: str  # for the host to inject
    is_caught_up: bool


class Unattended(ForHooks):
    def start_session(
        self, ring: dict[str, object], detach: Callable[[], None] | None = None, is_recorded: bool = True
    ) -> Greeting:
        """Give a starting session its memory and its briefing. `detach` starts a catch-up in the background."""
        if spool.is_distilling():
            return Greeting("", is_caught_up=True)  # that agent is to see the digest and nothing else
        agent = str(ring["agent"])
        session = str(ring["session"])
        with self._workspace() as workspace:
            hosts.host(agent)  # refuses an unknown one before anything is written
            with catchup.tolerated(workspace, "cannot note the session's start"):
                # Recording a start can wait for the first prompt, unless it settles what became of an earlier session.
                can_wait = not watching.has_unwatchable(workspace, ring["session"])
                if is_recorded:
                    spool.ring(str(workspace.repo.state_dir), ring, lazy=can_wait)
            presence.keep_git_hooks(workspace)
            _fill_memory(workspace, agent)
            catchup.note_memory(workspace)
            is_caught_up = True
            try:
                with _news_from_remotes(workspace, detach):
                    is_caught_up = catchup.before_writing(workspace, deadline=time.monotonic() + _CATCH_UP_SECONDS)
                view = Viewpoint(workspace, own_session=session)
                pieces, shown = resume.for_agent(view, presence.shell_command(), behind=not is_caught_up, agent=agent)
                context = clock.with_ages(pieces)
                is_caught_up &= _prepare_for_prompts(workspace, agent, session, shown)
                is_caught_up &= bool(detach) or not errands.waiting(workspace)  # a push that is owed
            except CairnError as error:
                # Said to the agent, or a typo in a tracked file would end the whole team's briefings unnoticed.
                workspace.warn(str(error))
                cause = text.one_line(str(error))[:_ERROR_CHARACTERS]
                context = f"cairn could not make a briefing; tell the user: {cause}"
            return Greeting(context, is_caught_up)

    def start_subagent(self, agent: str, session: str, task: str) -> str:
        """The briefing for a subagent of the session, from what is recorded already. Few hosts give its `task`."""
        from cairn.briefing import for_subagent
        from cairn.recall import handed_down

        if spool.is_distilling():
            return ""
        with self._workspace() as workspace:
            index = workspace.log.index
            if not index.path.exists() and workspace.repo.tip(LOG_REF):
                return ""  # building it is catch-up's work
            index.wait_seconds = _SUBAGENT_WAIT_SECONDS
            try:
                offered = handed_down.select(workspace, agent, session, task)
                view = Viewpoint(workspace, own_session=session)
                return for_subagent.compose(view, offered, presence.shell_command())
            except BusyError:
                return ""


@contextmanager
def _news_from_remotes(workspace: Workspace, detach: Callable[[], None] | None) -> Iterator[None]:
    """The pull runs beside the block. If it is late, it goes on and the briefing says so."""
    began = time.monotonic()
    is_asked = False
    workspace.config  # noqa: B018  A broken file is for the briefing to report.
    with catchup.tolerated(workspace, "cannot start the pull"):
        is_asked = errands.ask(workspace, errands.START)
    if is_asked and detach:
        detach()
    yield
    if not is_asked:
        return
    if not detach:
        from cairn.sharing import automatic

        automatic.work_off(workspace, only="pull", deadline=began + _FOREGROUND_PULL_SECONDS)
    while errands.is_fetching(workspace) and time.monotonic() < began + _PULL_SECONDS:
        time.sleep(0.02)
    workspace.log.index.outdate()
    workspace.reread_config()


def _prepare_for_prompts(workspace: Workspace, agent: str, session: str, shown: list[str]) -> bool:
    """Returns False if work is left for the background."""
    with catchup.tolerated(workspace, "cannot prepare recall at a prompt"):
        offers.note_given(str(workspace.repo.state_dir), agent, session, shown)
        return cueing.renew_for_prompts(workspace, deadline=time.monotonic() + _CUEING_SECONDS)
    return True


def _fill_memory(workspace: Workspace, agent: str) -> None:
    host = hosts.host(agent)
    if host.memory_place and not host.memory_spans_projects:
        with catchup.tolerated(workspace, "cannot fill the memory directory"):
            memory = workspace.memory(agent)
            if memory.place and not memory.place.switched_off_by:
                memory.fill(wait=2)
