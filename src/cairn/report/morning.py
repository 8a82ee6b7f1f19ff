"""The harness's part of the page: what needs a person, and what each feature used."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cairn.context import payloads
from cairn.context.log import Log
from cairn.harness.morning import questions, status
from cairn.harness.morning.need import Need, remedy
from cairn.harness.morning.status import HarnessStatus
from cairn.harness.morning.usage import FeatureUsage
from cairn.workspace import Workspace

_FEATURES = 500


class Row(NamedTuple):
    used: FeatureUsage
    share: int  # in percent of the largest cost or, where no host gave one, of the longest time


class Section(NamedTuple):
    status: HarnessStatus
    rows: list[Row]


class Morning:
    """Make it before the log is screened, which hides whether an event was made in this clone."""

    def __init__(self, workspace: Workspace) -> None:
        self._log = workspace.log
        self._status = status.of(workspace)
        asked = self._log.get(need.event for need in self._status.needs_you if need.event).values()
        self._asked = {event.id for event in asked if event.payload(payloads.Transition).verdict == questions.ASKED}

    def section(self, left_out: Counter[str]) -> Section | None:
        """With only what the log shows by now."""
        found = self._status
        if found.state == "none" and not found.by_feature:
            return None
        found = found._replace(
            needs_you=tuple(_shown(self._log, found.needs_you, self._asked)),
            worth_a_look=tuple(_shown(self._log, found.worth_a_look, self._asked)),
        )
        if len(found.by_feature) > _FEATURES:
            left_out["cost row"] = len(found.by_feature) - _FEATURES
        return Section(found, _rows(found))


def _shown(log: Log, needs: Sequence[Need], asked: set[str]) -> Iterator[Need]:
    """A reply's words stay private, but the page must not say that nothing was asked."""
    visible = log.get(need.event for need in needs if need.event)
    for need in needs:
        if need.event is None or need.event in visible:
            yield need
        elif need.event in asked:
            words = "The agent ended with a question. Its replies are private, so this page leaves the words out."
            yield need._replace(text=words, commands=(remedy("read it", "cairn", "harness", "status"),))


def _rows(found: HarnessStatus) -> list[Row]:
    shown = found.by_feature[:_FEATURES]
    amounts = [(row.usage.cost_usd if found.total.cost_usd else row.usage.seconds) or 0 for row in shown]
    largest = max(amounts, default=0) or 1
    return [Row(row, round(100 * amount / largest)) for row, amount in zip(shown, amounts, strict=True)]
