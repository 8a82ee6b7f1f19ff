"""The ledger: every transition of a feature, read from the log."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from cairn.base import clock, values
from cairn.context import kinds, payloads
from cairn.context.events import Event
from cairn.context.query import Query, Span
from cairn.harness import policy
from cairn.workspace import Workspace

_MOST_TRANSITIONS = 1000


class LedgerRow(NamedTuple):
    id: str
    time: datetime
    feature: str | None
    session: str | None
    verdict: str
    commit: str | None
    policy_version: str | None
    author: str | None
    detail: str
    rescue: str | None
    seconds: float | None
    cost_usd: float | None
    tokens_in: int | None
    tokens_out: int | None

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def note(
    workspace: Workspace,
    verdict: str,
    feature: str | None,
    session: str | None,
    detail: str = "",
    *,
    paths: Sequence[str] = (),
    checks: Sequence[str] = (),
) -> None:
    write(workspace, feature, session, detail, payloads.Transition(verdict, paths=paths, checks=checks))


def write(
    workspace: Workspace,
    feature: str | None,
    session: str | None,
    detail: str,
    details: payloads.Transition,
    *,
    time: int | None = None,
    private: bool = False,
) -> None:
    event = workspace.event("transition", detail)._replace(key=feature, session=session, private=private)
    event = event._replace(time=time or event.time)
    workspace.log.record([event.with_payload(details._replace(policy=policy.version(workspace)))])


def transitions(workspace: Workspace, spans: list[Span] | None = None) -> list[Event]:
    """The loop's own, the latest first."""
    return workspace.log.select(Query(("transition",), spans), _MOST_TRANSITIONS)


def ends_with_the_plan(workspace: Workspace) -> bool:
    """Whether the last session was an initializer's, and landed."""
    verdicts = (event.payload(payloads.Transition).verdict for event in transitions(workspace))
    return next((verdict for verdict in verdicts if verdict in ("started", "initialized")), None) == "initialized"


def rows(workspace: Workspace) -> list[LedgerRow]:
    """Oldest first."""
    return [_row(event) for event in workspace.log.select(Query(kinds.HARNESS), oldest_first=True)]


def _row(event: Event) -> LedgerRow:
    transition = event.payload(payloads.Transition)
    return LedgerRow(
        id=event.id,
        time=clock.to_datetime(event.time),
        feature=event.key,
        session=event.session,
        verdict=_verdict(event),
        commit=event.head,
        policy_version=transition.policy,
        author=event.author,
        detail=event.text,
        rescue=transition.rescue,
        seconds=transition.seconds,
        cost_usd=transition.cost_usd,
        tokens_in=transition.tokens_in,
        tokens_out=transition.tokens_out,
    )


def _verdict(event: Event) -> str:
    match event.kind:
        case "evidence":
            return "passed" if event.payload(payloads.Evidence).passed else "failed"
        case "claim":
            return "built" if event.payload(payloads.Claim).landed else "taken"
        case "recheck":
            return "rechecked"
        case "accept":
            return "enrolled" if event.payload(payloads.Acceptance).enrols else "accepted"
    return event.payload(payloads.Transition).verdict or ""
