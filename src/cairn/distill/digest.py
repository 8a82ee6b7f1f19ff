"""What a model may see of a session: masked, without anything private or forgotten, and within a size."""

from collections.abc import Iterator
from typing import NamedTuple

from cairn.base import masking, text
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.private_turns import PrivateTurns
from cairn.context.sessions import Session
from cairn.sharing import event_filter
from cairn.sharing.personal_memory import PersonalMemory
from cairn.workspace import Workspace

CHARACTERS = 60_000
# Shortened further, a passage no longer holds a statement together with its reason.
_SHORTEST_CUT = 600
_TRIVIAL_CHARACTERS = 400
_OTHER_KINDS = ("plan", "reply", "summary", "think", "test", "act")
# Room goes to the lower rank first.
_PERSON, _CONCLUSION, _NARRATION, _ACTIVITY = range(4)
_WITHIN_TURNS = {
    "typed": "person, while the agent worked",
    "answer": "person, answering the agent's question",
    "refusal": "person, refusing a tool call",
    "plan": "person, refusing the plan",
}


class Passage(NamedTuple):
    source: Event
    rank: int
    speaker: str
    text: str

    def __str__(self) -> str:
        return f"[{self.speaker}]\n{self.text}\n\n"


def passages(workspace: Workspace, session: Session) -> list[Passage]:
    """All that may be shown, in the session's order."""
    private_turns = PrivateTurns(workspace.log, PersonalMemory(workspace).includes)
    queries = (session.words(), session.query(*_OTHER_KINDS))
    told = [event for query in queries for event in workspace.log.select(query._replace(captured=True))]
    found = []
    for event in sorted(told, key=session.order):
        shown = event_filter.without_private(private_turns, event)
        if shown is None or shown.abridged:
            continue
        if passage := _passage(event):
            # Again, since the event may come from a version that knew fewer secrets.
            found.append(passage._replace(text=text.inert(masking.clean(passage.text))))
    return found


def _passage(event: Event) -> Passage | None:
    if not event.text:
        return None
    match event.kind:
        case "request":
            return Passage(event, _PERSON, _WITHIN_TURNS.get(event.within or "", "person"), _persons_words(event))
        case "plan":
            return Passage(event, _CONCLUSION, "agent's plan", event.text)
        case "reply":
            return Passage(event, _CONCLUSION, "agent's reply", event.text)
        case "summary":
            return Passage(event, _NARRATION, "agent's summary", event.text)
        case "think":
            return Passage(event, _NARRATION, "agent, while working", event.text)
        case "test":
            run = event.payload(payloads.TestRun)
            return Passage(event, _ACTIVITY, "test run", f"{event.text}: {run.verdict}\n{run.output}".strip())
    action = event.payload(payloads.Action)
    if event.files or action.outcome == "failed":
        return Passage(event, _ACTIVITY, "action", f"{event.text}\n{action.output}".strip())
    return None  # a command that worked teaches nothing


def _persons_words(event: Event) -> str:
    request = event.payload(payloads.Request)
    asides = {"meaning": request.meaning, "passed over": "; ".join(request.passed_over), "refused": request.refused}
    return "\n".join([event.text, *(f"({name}: {aside})" for name, aside in asides.items() if aside)])


def is_trivial(told: list[Passage]) -> bool:
    """It changed no file, and hardly anything was said."""
    changed_files = any(passage.source.files for passage in told)
    return not changed_files and sum(len(passage.text) for passage in told) < _TRIVIAL_CHARACTERS


def fitted(told: list[Passage], characters: int = CHARACTERS) -> list[Passage]:
    """Those that fit, in the same order."""
    kept: dict[str, Passage] = {}
    room = characters
    for rank in (_PERSON, _CONCLUSION, _NARRATION, _ACTIVITY):
        share = room
        if rank == _PERSON:
            # Pasted logs must not crowd out every conclusion.
            share -= min(room // 3, _size([passage for passage in told if passage.rank == _CONCLUSION]))
        for passage in _within([passage for passage in told if passage.rank == rank], share):
            kept[passage.source.id] = passage
            room -= len(str(passage))
    return [kept[passage.source.id] for passage in told if passage.source.id in kept]


def _within(equals: list[Passage], room: int) -> Iterator[Passage]:
    """The longest are shortened first. If that is not enough the earliest go, since later words overrule them."""
    longest = max((len(passage.text) for passage in equals), default=0)
    while longest > _SHORTEST_CUT and _size(equals) > room:
        longest = max(_SHORTEST_CUT, longest * 9 // 10)
        equals = [passage._replace(text=text.clip(passage.text, longest)) for passage in equals]
    for passage in reversed(equals):
        if len(str(passage)) <= room:
            room -= len(str(passage))
            yield passage


def _size(told: list[Passage]) -> int:
    return sum(len(str(passage)) for passage in told)
