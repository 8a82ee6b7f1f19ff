"""Which earlier causes a new one overtakes. One of the same fault that nobody acted on was most likely wrong."""

from collections.abc import Sequence

from cairn.base import patterns
from cairn.context import payloads
from cairn.context.events import Event, by_time
from cairn.context.log import Log
from cairn.context.query import Query
from cairn.knowledge import likeness
from cairn.sessions import follow_ups

_CONFIRMS = patterns.lazy(
    r"(?i)\W*(?:(?:yes|yeah|yep|ok)\W+)?that(?: was it|'s it| is it| (?:fixed|did) it| worked)\b(?!\?)"
)
_REPLIES_TO_ACT = 3  # its own, and two more, since a branch or a plan may come before the fix
_WORDS_OF_A_TOPIC = 3
_IN_ANY_CAUSE = "root cause bug issue problem real not no"


def with_overtaken(log: Log, found: Event, earlier: Sequence[Event]) -> Event:
    if not _is_cause(found):
        return found
    causes = [cause for cause in earlier if _is_cause(cause) and cause.time < found.time]
    if not causes:
        return found
    # Each cause has judged those before it, so only the last reply's are still open.
    latest = max(cause.time for cause in causes)
    in_session = Query(session=found.session, captured=True)
    opening = log.latest(in_session._replace(kinds=("request",), until=latest))
    since = opening.time if opening else latest
    said = log.select(in_session._replace(kinds=("request", "reply"), since=since, until=found.time - 1))
    said.sort(key=by_time)
    if _held_up(said):
        return found
    answer = next((event for event in said if event.kind == "request" and event.time > latest), None)
    was_doubted = answer is not None and follow_ups.doubts(answer.text)
    last = [cause for cause in causes if cause.time == latest]
    overtaken = [cause.id for cause in last if was_doubted or _share_a_topic(cause, found)]
    return found.with_payload(payloads.Finding(overtakes=overtaken))


def _share_a_topic(cause: Event, other: Event) -> bool:
    shared = likeness.words(cause.text) & likeness.words(other.text)
    return len(shared - likeness.words(_IN_ANY_CAUSE)) >= _WORDS_OF_A_TOPIC


def _held_up(said: Sequence[Event]) -> bool:
    """Given what was said from the request that it answered."""
    replies = [event for event in said if event.kind == "reply"][:_REPLIES_TO_ACT]
    requests = [event for event in said if event.kind == "request"][:_REPLIES_TO_ACT]
    was_acted_on = any(reply.payload(payloads.Reply).edited for reply in replies)
    return was_acted_on or any(_CONFIRMS.match(request.text) for request in requests)


def _is_cause(finding: Event) -> bool:
    return finding.payload(payloads.Finding).signal == "cause"
