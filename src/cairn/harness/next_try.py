"""What a session is told beyond its feature: how earlier tries ended, and what the gate will ask."""

from cairn.base import text
from cairn.context import kinds, payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.harness import gate, policy, waiting
from cairn.harness.attempt import Fault
from cairn.knowledge import attempts
from cairn.workspace import Workspace

_TRANSITIONS = 40
_TRIES = 3
_INIT_CHARACTERS = 1500


def earlier_tries(workspace: Workspace, feature: str) -> str:
    """Since the feature last landed. The latest comes first, with all that its check or hook said."""
    tries: list[Event] = []
    for event in workspace.log.select(Query(("transition",), key=feature), _TRANSITIONS):
        details = event.payload(payloads.Transition)
        if details.verdict == "verified":
            break
        if details.verdict in kinds.SET_ASIDE and not event.received and not details.never_began:
            tries.append(event)
    return "\n\n".join(_account(workspace, event, event is tries[0]) for event in tries[:_TRIES])


def _account(workspace: Workspace, event: Event, with_output: bool) -> str:
    details = event.payload(payloads.Transition)
    lines = [f"An earlier attempt was set aside because {text.one_line(event.text)}."]
    if details.rescue:
        lines.append(f"Its work is at {details.rescue}.")
    if details.verdict == waiting.HELD:
        lines.append("Such a change needs a person's consent. Build the feature without it, if that can be done.")
    if with_output and details.output:
        lines.append(policy.quoted(details.output))
    for note in attempts.notes(workspace.log, event):
        if note.kind in ("rejected", "lesson"):
            why = f" ({text.one_line(note.why)})" if note.why else ""
            lines.append(f"- {note.kind.capitalize()}: {text.one_line(note.text)}{why}")
    return "\n".join(lines)


def about_init(failure: Fault | None) -> str:
    if failure is None:
        return "init.sh has been run."
    output = policy.quoted(gate.readable(failure.output)[-_INIT_CHARACTERS:])
    return f"{failure.reason}, and nothing lands until it succeeds:\n{output}"
