"""Remind the agent to write a note, at the prompt after a turn that changed code and wrote none.

It is decided when the turn ends and left for the prompt's hook, which then has only a file to read.
"""

from cairn.clone import spool
from cairn.clone.rings import Ring
from cairn.context import kinds, payloads, sessions
from cairn.context.query import Query
from cairn.sessions import unhooked
from cairn.sessions.transcripts import Transcript
from cairn.sessions.turns import label
from cairn.workspace import Workspace

_MOST_IN_A_SESSION = 3
_TEXT = (
    "<cairn-reminder>The last turn changed code and left no note. If it settled a choice, ruled out an approach or "
    "found a cause, record that with cairn's `capture decision`, `rejected` or `lesson`; if not, carry on."
    "</cairn-reminder>"
)


def settle(workspace: Workspace, transcript: Transcript, session: str, stop: Ring | None) -> None:
    """After a session's rings. `stop` is the last of them, if that ended a turn."""
    state_dir = str(workspace.repo.state_dir)
    books = transcript.turns.books
    before = books.get("reminded", [])
    # One that still waits was too late for its prompt. It would now land in the middle of a turn.
    was_missed = spool.take_message(state_dir, transcript.agent, session)
    reminded = before[:-1] if was_missed else before
    if stop and _is_due(workspace, transcript, reminded):
        reminded = [*reminded, books["turn"]["time"]]
        spool.leave_message(state_dir, transcript.agent, session, _TEXT, not_in_turn=stop.turn)
    if reminded != before:
        books["reminded"] = reminded
        transcript.save([])


def _is_due(workspace: Workspace, transcript: Transcript, reminded: list[int]) -> bool:
    context = transcript.turns.context
    began = transcript.turns.books["turn"].get("time")
    if not began or began in reminded or len(reminded) >= _MOST_IN_A_SESSION:
        return False
    if context.get("headless") or unhooked.is_leaving_out(context) or not workspace.config["remind"]:
        return False
    session = label(context["session"])
    return _changed_code(workspace, session, began) and not _wrote_a_note(workspace, session, began)


def _changed_code(workspace: Workspace, session: str, since: int) -> bool:
    actions = workspace.log.select(Query(("act",), session=session, since=since, captured=True))
    edits = [action for action in actions if not action.payload(payloads.Action).in_memory]
    return any(sessions.is_code(path) for edit in edits for path in edit.files)


def _wrote_a_note(workspace: Workspace, session: str, since: int) -> bool:
    """A note that came through MCP, or from Gemini CLI's shell, does not know its session."""
    notes = workspace.log.select(Query(kinds.NOTES, since=since, captured=False))
    return any(note.session in (session, None) and note.author == workspace.repo.author for note in notes)
