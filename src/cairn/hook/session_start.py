"""The one hook that answers: it gives a starting session its memory and its briefing."""

import json
import os
import time

from cairn import catchup, hosts
from cairn.base import text
from cairn.base.errors import CairnError
from cairn.briefing import resume
from cairn.briefing.viewpoint import Viewpoint
from cairn.clone import spool
from cairn.git.locate import Location
from cairn.hook import background
from cairn.install import setup
from cairn.sessions import following

_CATCH_UP_SECONDS = 4


def brief(location: Location, ring: dict[str, object]) -> bool:
    """Print the host's JSON. Returns whether catch-up has more to do."""
    workspace, agent = background.open_workspace(location), str(ring["agent"])
    host = hosts.host(agent)
    with catchup.tolerated(workspace, "cannot note the session's start"):
        # Recording a start can wait for the first prompt, unless it settles what became of an earlier session.
        spool.ring(location.state_dir, ring, lazy=not following.has_unwatchable(workspace, ring["session"]))
    setup.keep_git_hooks(workspace)
    if host.memory_place and not host.memory_spans_projects:
        with catchup.tolerated(workspace, "cannot fill the memory directory"):
            memory = workspace.memory(agent)
            if memory.place and not memory.place.switched_off_by:
                memory.fill(wait=2)
    finished = True
    try:
        finished = catchup.before_writing(workspace, deadline=time.monotonic() + _CATCH_UP_SECONDS)
        view = Viewpoint(workspace, own_session=str(ring["session"]))
        context = resume.for_agent(view, setup.shell_command(), behind=not finished)
    except CairnError as error:
        # Said to the agent, or a typo in a tracked file would end the whole team's briefings unnoticed.
        workspace.warn(str(error))
        context = f"cairn could not make a briefing; tell the user: {text.one_line(str(error))[:500]}"
    answer = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}}
    os.write(1, json.dumps(answer).encode() + b"\n")
    return not finished
