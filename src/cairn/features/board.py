"""Where each feature stands, by the list and the evidence together."""

from functools import cached_property

from cairn.base import clock, masking
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.lineage import Lineage, covers
from cairn.context.query import Query, Span
from cairn.features.code import Code
from cairn.features.listing import Feature, FeatureList
from cairn.git import history
from cairn.workspace import Workspace

STATES = ("verified", "claimed", "stale", "failing", "open", "dropped")
_RUNS = 30


class Board:
    def __init__(self, workspace: Workspace, listed: FeatureList) -> None:
        self.workspace = workspace
        self.list = listed
        self.features = listed.features
        self._evidence: dict[str, Event | None] = {}
        self._reached: dict[tuple[str | None, str | None], bool] = {}

    @cached_property
    def code(self) -> Code:
        return Code(self.workspace.repo, self.list.path.name)

    def runs(self, feature: Feature) -> list[Event]:
        """Of the feature's present check, the latest first."""
        found = self.workspace.log.most_recent(Query(("evidence",), key=feature.id), _RUNS)
        command = masking.clean(feature.command) if found else None
        return [run for run in found if run.payload(payloads.Evidence).command == command]

    def evidence(self, feature: Feature) -> Event | None:
        """The latest run on this very code; else the latest in this branch's past."""
        if feature.id not in self._evidence:
            runs = self.runs(feature)
            current = (run for run in runs if self.is_current(feature, run))
            self._evidence[feature.id] = next(current, None) or next(filter(self._is_in_our_past, runs), None)
        return self._evidence[feature.id]

    def _is_in_our_past(self, run: Event) -> bool:
        """What passed on another, unmerged branch is no evidence here."""
        if covers(self._spans, run):
            return True
        if (place := (run.branch, run.head)) not in self._reached:
            repo = self.workspace.repo
            point = (run.branch and history.branch_tip(repo, run.branch)) or run.head
            self._reached[place] = bool(point and history.is_ancestor(repo, point, "HEAD"))
        return self._reached[place]

    @cached_property
    def _spans(self) -> list[Span]:
        lineage = Lineage(self.workspace.log)
        names = {self.workspace.repo.branch(), self.workspace.default_branch[0]}
        return [span for name in names for span in (*lineage.spans(name), *lineage.inherited(name))]

    def is_current(self, feature: Feature, run: Event) -> bool:
        return self.code.fingerprint(feature.paths) in run.payload(payloads.Evidence).code

    def state(self, feature: Feature) -> str:
        if feature.dropped:
            return "dropped"
        if (run := self.evidence(feature)) is None:
            return "claimed" if feature.says_done else "open"
        if not run.payload(payloads.Evidence).passed:
            return "failing"
        return "open" if not feature.says_done else "verified" if self.is_current(feature, run) else "stale"

    def counts(self) -> dict[str, int]:
        states = [self.state(feature) for feature in self.features]
        return {"total": len(states) - states.count("dropped"), **{state: states.count(state) for state in STATES}}

    @cached_property
    def claims(self) -> list[Event]:
        """Those that have not expired, oldest first."""
        found = self.workspace.log.select(Query(("claim",), live=True), oldest_first=True)
        return [claim for claim in found if _expiry(claim) > clock.now()]

    def claim_on(self, feature: Feature) -> Event | None:
        return next((claim for claim in self.claims if claim.key == feature.id), None)

    def next(self, session: str | None = None, without: frozenset[str] = frozenset()) -> Feature | None:
        """Regressions first, then by priority and file order; never one that is waiting or that another has claimed."""
        settled = {feature.id for feature in self.features if self._is_settled(feature)}
        ready = [
            feature
            for feature in self.features
            if feature.id not in settled | without
            and not feature.blocked
            and settled.issuperset(feature.depends_on)
            and all(session and claim.session == session for claim in self.claims if claim.key == feature.id)
        ]
        return min(ready, key=lambda feature: (not self.is_regression(feature), feature.priority), default=None)

    def obstacles(self) -> list[str]:
        """Why each unfinished feature is not being worked on, where there is a reason."""
        settled, known = ({each.id for each in self.features if wanted(each)} for wanted in (self._is_settled, bool))
        found = []
        for feature in (each for each in self.features if each.id not in settled):
            reasons = [
                f"waits for {name}" + ", which is not in the list" * (name not in known)
                for name in feature.depends_on
                if name not in settled
            ]
            reasons += ["is blocked"] * feature.blocked + ["has no check"] * (not self.list.has_check(feature))
            reasons += [f"is claimed by {claim.author}" for claim in self.claims if claim.key == feature.id]
            found += [f"{feature.id} {' and '.join(reasons)}"] if reasons else []
        return found

    def is_regression(self, feature: Feature) -> bool:
        return self.state(feature) == "failing" and any(
            run.payload(payloads.Evidence).passed for run in self.runs(feature)
        )

    def _is_settled(self, feature: Feature) -> bool:
        """Whether it needs no more work. With no check to run, the list's word is all there is to go by."""
        state = self.state(feature)
        return state in ("verified", "stale", "dropped") or (state == "claimed" and not self.list.has_check(feature))


def _expiry(claim: Event) -> int:
    """A claim that is dated ahead holds for its length from when it came here, and one of our own not at all."""
    until = claim.payload(payloads.Claim).until
    if claim.received and claim.received < claim.time:
        return claim.received + until - claim.time
    return 0 if clock.is_ahead(claim.time) else until
