"""The features, each with its latest checks, and a chart of how many passed over time."""

import base64
from collections import Counter
from typing import NamedTuple

from markupsafe import Markup

from cairn.base.errors import CairnError
from cairn.context import attachments, payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.features import listing
from cairn.features.board import Board
from cairn.features.listing import Feature
from cairn.git.repo import Repo
from cairn.workspace import Workspace

_FEATURES = 500
_RUNS_OF_A_FEATURE = 5
_RUNS_OF_THE_CHART = 20_000
_PICTURE_BYTES = 12 * 1024 * 1024
_CHART_MARGIN = 4
_CHART_WIDTH = 100 - 2 * _CHART_MARGIN


class Run(NamedTuple):
    event: Event
    evidence: payloads.Evidence


class Picture(NamedTuple):
    name: str
    source: Markup


class FeatureCard(NamedTuple):
    feature: Feature
    state: str
    runs: list[Run]
    pictures: list[Picture]


class Chart(NamedTuple):
    path: str  # for SVG
    start: int
    end: int
    total: int
    passing: int  # at the end


class Section(NamedTuple):
    cards: list[FeatureCard]
    counts: dict[str, int]
    chart: Chart | None


class _Point(NamedTuple):
    time: int
    passing: int


def section(workspace: Workspace, left_out: Counter[str]) -> Section | None:
    try:
        feature_list = listing.look_for(workspace.repo.work_tree)
    except CairnError:
        return None  # the briefing says what is wrong with it
    if feature_list is None or not feature_list.features:
        return None
    board = Board(workspace, feature_list)
    album = _Album(workspace.repo, left_out)
    cards = []
    for feature in board.features[:_FEATURES]:
        runs = [Run(event, event.payload(payloads.Evidence)) for event in board.runs(feature)[:_RUNS_OF_A_FEATURE]]
        cards.append(FeatureCard(feature, board.state(feature), runs, album.latest_of(runs)))
    if len(board.features) > _FEATURES:
        left_out["feature"] = len(board.features) - _FEATURES
    return Section(cards, board.counts(), _chart(board))


class _Album:
    """Embeds screenshots until the page has no more room for them."""

    def __init__(self, repo: Repo, left_out: Counter[str]) -> None:
        self._repo = repo
        self._left_out = left_out
        self._room = _PICTURE_BYTES

    def latest_of(self, runs: list[Run]) -> list[Picture]:
        """Those of the latest run that left any."""
        for run in runs:
            if run.evidence.attachments:
                return self._pictures(run.evidence)
        return []

    def _pictures(self, evidence: payloads.Evidence) -> list[Picture]:
        pictures = []
        for name, blob in evidence.attachments.items():
            data = attachments.read(self._repo, blob) or b""
            if 0 < len(data) <= self._room:
                self._room -= len(data)
                # Marked as safe so that it skips the masking of text; base64 needs no escaping.
                source = Markup(f"data:{attachments.media_type(data)};base64,{base64.b64encode(data).decode()}")
                pictures.append(Picture(name, source))
            else:
                self._left_out["screenshot"] += 1
        return pictures


def _chart(board: Board) -> Chart | None:
    """A step line in a box of 100 by 100."""
    ids = {feature.id for feature in board.features if not feature.dropped}
    points = _points(board.workspace, ids)
    if not points:
        return None
    first, last = points[0], points[-1]
    duration = max(1, last.time - first.time)
    steps = []
    level = 0
    for point in points:
        if point.passing != level:
            level = point.passing
            x = _CHART_MARGIN + _CHART_WIDTH * (point.time - first.time) / duration
            y = 100 - 100 * level / len(ids)
            steps.append(f"H{x:.1f}V{y:.1f}")
    return Chart(f"M0 100{''.join(steps)}H100", first.time, last.time, len(ids), last.passing)


def _points(workspace: Workspace, ids: set[str]) -> list[_Point]:
    """How many of the features' latest checks had passed, after each run."""
    passing: set[str] = set()
    points = []
    for run in reversed(workspace.log.select(Query(("evidence",)), _RUNS_OF_THE_CHART)):
        if run.key not in ids:
            continue
        if run.payload(payloads.Evidence).passed:
            passing.add(run.key)
        else:
            passing.discard(run.key)
        points.append(_Point(run.time, len(passing)))
    return points
