"""The findings of one turn of a session."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from cairn.base import patterns, text
from cairn.context import kinds, payloads
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.context.query import Query
from cairn.knowledge import excerpts, from_commits, from_plans, from_replies, passages
from cairn.knowledge.excerpts import Excerpt
from cairn.sessions import intent

# Such a question is about the conversation, and its answer settles nothing about the project.
_ABOUT_PROCEDURE = patterns.lazy(
    r"(?i)\b(?:do next|next step|ready to|(?:shall|should) i (?:go ahead|proceed|continue|commit|push)\W*$)"
)
_PATH = patterns.lazy(r"[\w./-]{3,300}")
_MOST_FILES = 10
_MOST_STEPS = 500
_SHORTEST_REFUSAL = 3
_REFUSAL_CHARACTERS = 600


def read(log: Log, turn: Sequence[Event], end: int) -> list[Event]:
    """`turn` has what was said and committed in it, oldest first. It lasts until `end`."""
    found = [pair for number, event in enumerate(turn) for pair in _excerpts(log, event, turn[:number])]
    if not found:
        return []
    steps = Query(("act", "observe"), session=turn[0].session, since=turn[0].time, until=end, with_private=False)
    touched = log.select(steps, _MOST_STEPS, oldest_first=True)
    return [excerpts.finding(excerpt, source, _files(excerpt, touched)) for source, excerpt in found]


def of_proposal(proposal: Event) -> Event | None:
    """It keeps the id that `distill` printed."""
    said = proposal.payload(payloads.Finding)
    source = proposal.marks.quotes
    if said.kind not in kinds.KNOWLEDGE or source is None:
        return None
    excerpt = Excerpt("distill", said.kind, proposal.text, said.quote, proposal.why)
    return excerpts.finding(excerpt, proposal._replace(id=source), proposal.files)._replace(id=proposal.id)


def of_commit(message: str, commit: Event, files: Sequence[str]) -> Event | None:
    excerpt = from_commits.read(message)
    return excerpts.finding(excerpt, commit, files[:_MOST_FILES]) if excerpt else None


def _excerpts(log: Log, event: Event, before: Sequence[Event]) -> Iterator[tuple[Event, Excerpt]]:
    plan = _standing_plan(before) if event.kind == "reply" or event.within == "plan" else None
    if event.kind == "approval":
        plan = log.get([event.key or ""]).get(event.key or "")
        yield from _of(plan, partial(from_plans.read, is_approved=True))
    elif event.kind == "reply":
        edited = event.payload(payloads.Reply).edited
        if edited:
            yield from _of(plan, from_plans.read)  # it was carried out, whether or not the host notes approvals
        yield from _of(event, partial(from_replies.read, follows_edits=edited))
    elif event.within == "answer":
        yield from ((event, excerpt) for excerpt in _answer(event))
    elif event.within == "plan":
        yield from ((event, excerpt) for excerpt in _refusal(event, plan))
    elif event.kind == "request" and intent.is_plan(event.text):
        yield from _of(event, from_plans.read)
    elif event.kind == "act" and (excerpt := from_commits.read(event.payload(payloads.Action).message)):
        yield event, excerpt


def _of(source: Event | None, signal: Callable[[str], list[Excerpt]]) -> list[tuple[Event, Excerpt]]:
    return [(source, excerpt) for excerpt in signal(source.text)] if source and not source.abridged else []


def _standing_plan(before: Sequence[Event]) -> Event | None:
    """The last that the agent proposed, unless that has been refused."""
    proposed: Event | None = None
    for event in before:
        if event.within == "plan":
            proposed = None
        elif event.kind == "plan" and event.text != event.payload(payloads.Intent).intent:
            proposed = event
    return proposed


def _answer(request: Event) -> Iterator[Excerpt]:
    said = request.payload(payloads.Request)
    if said.chosen and not _ABOUT_PROCEDURE.search(said.question):
        passed_over = f"passed over: {', '.join(said.passed_over)}" if said.passed_over else ""
        why = "; ".join(filter(None, (said.meaning.rstrip("."), passed_over)))
        yield Excerpt("answer", "decision", request.text, request.text, why or None)


def _refusal(request: Event, plan: Event | None) -> Iterator[Excerpt]:
    quote = passages.whole_sentences(request.text, _REFUSAL_CHARACTERS)
    if passages.length(quote) < _SHORTEST_REFUSAL:
        return
    if plan is None:
        yield Excerpt("refusal", "rejected", passages.plain(quote), quote)
        return
    title = plan.payload(payloads.Intent).intent or text.clip(passages.plain(plan.text), intent.INTENT_CHARACTERS)
    yield Excerpt("refusal", "rejected", title, quote, passages.plain(quote), also_quotes=plan.id)


def _files(excerpt: Excerpt, touched: Sequence[Event]) -> list[str]:
    """Those that it names first, then those that its turn changed."""
    mentioned = {posixpath.basename(word.rstrip(".")) for word in _PATH.findall(f"{excerpt.text} {excerpt.quote}")}
    named = [path for step in touched for path in step.files if posixpath.basename(path) in mentioned]
    edits = [step for step in touched if step.kind == "act" and not step.payload(payloads.Action).in_memory]
    return list(dict.fromkeys([*named, *(path for edit in edits for path in edit.files)]))[:_MOST_FILES]
