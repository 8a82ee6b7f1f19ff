"""What the methods about features and the harness return."""

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from cairn.base import clock, values
from cairn.context import payloads
from cairn.context.events import Event

if TYPE_CHECKING:
    from cairn.features import listing
    from cairn.features.board import Board
    from cairn.harness.audit import Problem


class Evidence(NamedTuple):
    """One run of a check."""

    id: str
    time: datetime
    passed: bool
    command: str | None
    exit: int | None
    commit: str | None
    output: str
    attachments: Mapping[str, str]  # names with their blob ids

    @classmethod
    def of(cls, event: Event) -> "Evidence":
        run, time = event.payload(payloads.Evidence), clock.to_datetime(event.time)
        attachments = values.frozen(run.attachments)
        return cls(event.id, time, run.passed, run.command, run.exit, event.head, run.output, attachments)


class Feature(NamedTuple):
    id: str
    title: str
    state: str
    depends_on: tuple[str, ...]
    check: str | None
    taken_by: str | None
    evidence: Evidence | None

    @classmethod
    def of(cls, board: "Board", feature: "listing.Feature") -> "Feature":
        claim, run = board.claim_on(feature), board.evidence(feature)
        return cls(
            id=feature.id,
            title=feature.title,
            state=board.state(feature),
            depends_on=feature.depends_on,
            check=feature.command if board.list.has_check(feature) else None,
            taken_by=claim.author if claim else None,
            evidence=Evidence.of(run) if run else None,
        )

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Features(NamedTuple):
    features: tuple[Feature, ...]
    counts: Mapping[str, int]  # the total, and by state

    def to_json(self) -> list[dict[str, Any]]:
        return [feature.to_json() for feature in self.features]


class NextFeature(NamedTuple):
    feature: Feature | None
    obstacles: tuple[str, ...]

    def to_json(self) -> dict[str, Any] | None:
        return self.feature.to_json() if self.feature else None


class Claim(NamedTuple):
    id: str
    title: str
    until: datetime | None  # None once it is released
    changed: bool  # False if there was no claim to release

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self, without=("changed",))


class Verdict(NamedTuple):
    feature: str
    text: str
    evidence: Evidence

    def to_json(self) -> dict[str, Any]:
        return {"feature": self.feature} | values.fields_as_json(self.evidence)


class Accepted(NamedTuple):
    id: str
    change: str

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Prompt(NamedTuple):
    prompt: str
    policy_version: str
    feature: str | None

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class HarnessCheck(NamedTuple):
    ok: bool
    problems: tuple["Problem", ...]
    features: Mapping[str, int]

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class HarnessRun(NamedTuple):
    outcome: str  # complete, stuck, no-progress, out-of-sessions, out-of-money or out-of-time
    sessions: int
    features: Mapping[str, int]
    obstacles: tuple[str, ...]  # if it is stuck
    cause: str  # why it stopped short
    cost_usd: float | None
    has_only_planned: bool  # it ran out of sessions after the initializer's

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self, without=("obstacles", "has_only_planned"))
