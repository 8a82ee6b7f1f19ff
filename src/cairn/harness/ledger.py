"""The ledger: every transition of a feature, read from the log."""

from typing import Any

from cairn.base import clock
from cairn.context.events import Event
from cairn.context.log import Query, Span
from cairn.harness import policy
from cairn.workspace import Workspace


def note(
    workspace: Workspace, verdict: str, feature: str | None, session: str | None, detail: str = "", **data: object
) -> None:
    event = workspace.event("transition", detail)
    workspace.log.record(
        [
            event._replace(
                key=feature, session=session, data={"verdict": verdict, "policy": policy.version(workspace), **data}
            )
        ]
    )


def transitions(workspace: Workspace, spans: list[Span] | None = None) -> list[Event]:
    """The loop's own, the latest first."""
    return workspace.log.select(Query(("transition",), spans), 1000)


def rows(workspace: Workspace) -> list[dict[str, Any]]:
    """Oldest first."""
    found = workspace.log.select(Query(("transition", "evidence", "claim", "accept")), oldest_first=True)
    return [
        {
            "id": event.id,
            "time": clock.rfc3339(event.time),
            "feature": event.key,
            "session": event.session,
            "verdict": _verdict(event),
            "commit": event.head,
            "policy_version": event.word("policy"),
            "author": event.author,
            "detail": event.text,
            "rescue": event.word("rescue"),
        }
        for event in found
    ]


def _verdict(event: Event) -> str:
    if event.kind == "evidence":
        return "passed" if event.data.get("passed") is True else "failed"
    return (
        {"claim": "taken", "accept": "enrolled" if event.data.get("enrols") else "accepted"}.get(event.kind)
        or event.word("verdict")
        or ""
    )
