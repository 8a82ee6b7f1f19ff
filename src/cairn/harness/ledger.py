"""The ledger: every transition of a feature, read from the log."""

from typing import Any

from cairn.base import clock
from cairn.context import kinds, payloads
from cairn.context.events import Event
from cairn.context.log import Query, Span
from cairn.harness import policy
from cairn.workspace import Workspace


def note(
    workspace: Workspace,
    verdict: str,
    feature: str | None,
    session: str | None,
    detail: str = "",
    rescue: str | None = None,
) -> None:
    event = workspace.event("transition", detail)._replace(key=feature, session=session)
    workspace.log.record([event.with_payload(payloads.Transition(verdict, policy.version(workspace), rescue))])


def transitions(workspace: Workspace, spans: list[Span] | None = None) -> list[Event]:
    """The loop's own, the latest first."""
    return workspace.log.select(Query(("transition",), spans), 1000)


def rows(workspace: Workspace) -> list[dict[str, Any]]:
    """Oldest first."""
    found = workspace.log.select(Query(kinds.HARNESS), oldest_first=True)
    return [
        {
            "id": event.id,
            "time": clock.rfc3339(event.time),
            "feature": event.key,
            "session": event.session,
            "verdict": _verdict(event),
            "commit": event.head,
            "policy_version": event.payload(payloads.Transition).policy,
            "author": event.author,
            "detail": event.text,
            "rescue": event.payload(payloads.Transition).rescue,
        }
        for event in found
    ]


def _verdict(event: Event) -> str:
    match event.kind:
        case "evidence":
            return "passed" if event.payload(payloads.Evidence).passed else "failed"
        case "claim":
            return "taken"
        case "accept":
            return "enrolled" if event.payload(payloads.Acceptance).enrols else "accepted"
    return event.payload(payloads.Transition).verdict or ""
