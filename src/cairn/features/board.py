"""Where each feature stands, by the list and the evidence together."""

from collections.abc import Iterator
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
_RECHECKS = 10


class Board:
    def __init__(self, workspace: Workspace, listed: FeatureList) -> None:
        self.workspace = workspace
        self.list = listed
        self.features = listed.features
        self._evidence: dict[str, Event | None] = {}
        self._states: dict[str, str] = {}
        self._reached: dict[tuple[str | None, str | None], bool] = {}

    @cached_property
    def code(self) -> Code:
        return Code(self.workspace.repo, self.list.path.name)

    def runs(self, feature: Feature) -> list[Event]:
        """Of the feature's present check, the latest first."""
        runs = self.workspace.log.most_recent(Query(("evidence",), key=feature.id), _RUNS)
        if not runs:
            return []
        command = masking.clean(feature.command)
        return [run for run in runs if run.payload(payloads.Evidence).command == command]

    def evidence(self, feature: Feature) -> Event | None:
        """The latest run on this very code; else the latest in this branch's past."""
        if feature.id not in self._evidence:
            self._evidence[feature.id] = self._find_evidence(feature)
        return self._evidence[feature.id]

    def _find_evidence(self, feature: Feature) -> Event | None:
        runs = self.runs(feature)
        for run in runs:
            if self.is_current(feature, run):
                return run
        for run in sorted(runs, key=self._last_seen, reverse=True):
            if self._is_in_our_past(run):
                return run
        return None

    @cached_property
    def _rechecks(self) -> list[tuple[Event, dict[str, str]]]:
        """The latest first, each with the fingerprint on which it upheld a piece of evidence, by that one's id."""
        rechecks = []
        for event in self.workspace.log.most_recent(Query(("recheck",)), _RECHECKS):
            upheld = event.payload(payloads.Recheck).upheld
            rechecks.append((event, {name: code for code, names in upheld.items() for name in names}))
        return rechecks

    def _last_seen(self, run: Event) -> int:
        """When a check last gave this result."""
        again = (recheck for recheck, upheld in self._rechecks if run.id in upheld and self._is_in_our_past(recheck))
        return self.workspace.log.believed_time(next(again, run))

    def _is_in_our_past(self, run: Event) -> bool:
        """What passed on another, unmerged branch is no evidence here."""
        if covers(self._spans, run):
            return True
        place = run.branch, run.head
        if place not in self._reached:
            repo = self.workspace.repo
            tip = history.branch_tip(repo, run.branch) if run.branch else None
            point = tip or run.head
            self._reached[place] = bool(point and history.is_ancestor(repo, point, "HEAD"))
        return self._reached[place]

    @cached_property
    def _spans(self) -> list[Span]:
        lineage = Lineage(self.workspace.log)
        default, _ = self.workspace.default_branch
        names = {self.workspace.repo.branch(), default}
        return [span for name in names for span in (*lineage.spans(name), *lineage.inherited(name))]

    def is_current(self, feature: Feature, run: Event) -> bool:
        fingerprint = self.code.fingerprint(feature.paths)
        if fingerprint in run.payload(payloads.Evidence).code:
            return True
        return any(upheld.get(run.id) == fingerprint for _, upheld in self._rechecks)

    def state(self, feature: Feature) -> str:
        if feature.id not in self._states:
            self._states[feature.id] = self._find_state(feature)
        return self._states[feature.id]

    def _find_state(self, feature: Feature) -> str:
        if feature.dropped:
            return "dropped"
        if (run := self.evidence(feature)) is None:
            return "claimed" if feature.says_done else "open"
        if not run.payload(payloads.Evidence).passed:
            return "failing"
        if not feature.says_done:
            return "open"
        return "verified" if self.is_current(feature, run) else "stale"

    def in_state(self, *states: str) -> list[Feature]:
        return [feature for feature in self.features if self.state(feature) in states]

    def counts(self) -> dict[str, int]:
        states = [self.state(feature) for feature in self.features]
        return {"total": len(states) - states.count("dropped"), **{state: states.count(state) for state in STATES}}

    @cached_property
    def claims(self) -> list[Event]:
        """Those that have not expired, oldest first."""
        claims = self.workspace.log.select(Query(("claim",), live=True), oldest_first=True)
        return [claim for claim in claims if not clock.has_come(_expiry(claim))]

    def claims_on(self, feature: Feature) -> list[Event]:
        return [claim for claim in self.claims if claim.key == feature.id and self._holds(claim, feature)]

    def _holds(self, claim: Event, feature: Feature) -> bool:
        """One for work that has landed holds only where that work is yet to be merged."""
        if (landed := claim.payload(payloads.Claim).landed) is None:
            return True
        repo = self.workspace.repo
        if feature.says_done or self.is_regression(feature) or history.is_ancestor(repo, landed, "HEAD"):
            return False
        # Work on this very branch, or on one that was deleted here, was thrown away on purpose.
        return bool(claim.received or (claim.branch != repo.branch() and history.branch_tip(repo, claim.branch or "")))

    def claim_on(self, feature: Feature) -> Event | None:
        claims = self.claims_on(feature)
        return claims[0] if claims else None

    def next(self, session: str | None = None, without: frozenset[str] = frozenset()) -> Feature | None:
        """Regressions first, then by priority and file order; never one that is waiting or that another has claimed."""
        settled = self._settled_ids()

        def is_ready(feature: Feature) -> bool:
            if feature.id in settled or feature.id in without:
                return False
            if feature.blocked or not settled.issuperset(feature.depends_on):
                return False
            return all(session and claim.session == session for claim in self.claims_on(feature))

        ready = [feature for feature in self.features if is_ready(feature)]
        return min(ready, key=lambda feature: (not self.is_regression(feature), feature.priority), default=None)

    def obstacles(self) -> list[str]:
        """Why each unfinished feature is not being worked on, where there is a reason."""
        settled = self._settled_ids()
        known = {feature.id for feature in self.features}
        obstacles = []
        for feature in self.features:
            if feature.id not in settled and (reasons := list(self._reasons_to_wait(feature, settled, known))):
                obstacles.append(f"{feature.id} {' and '.join(reasons)}")
        return obstacles

    def _reasons_to_wait(self, feature: Feature, settled: set[str], known: set[str]) -> Iterator[str]:
        for name in feature.depends_on:
            if name not in known:
                yield f"waits for {name}, which is not in the list"
            elif name not in settled:
                yield f"waits for {name}"
        if feature.blocked:
            yield "is blocked"
        if not self.list.has_check(feature):
            yield "has no check"
        for claim in self.claims_on(feature):
            if claim.payload(payloads.Claim).landed:
                yield f"was built by {claim.author} on {claim.branch}, which is not merged here"
            else:
                yield f"is claimed by {claim.author}"

    def is_regression(self, feature: Feature) -> bool:
        if self.state(feature) != "failing":
            return False
        return any(run.payload(payloads.Evidence).passed for run in self.runs(feature))

    def _settled_ids(self) -> set[str]:
        return {feature.id for feature in self.features if self._is_settled(feature)}

    def _is_settled(self, feature: Feature) -> bool:
        """Whether it needs no more work. With no check to run, the list's word is all there is to go by."""
        state = self.state(feature)
        return state in ("verified", "stale", "dropped") or (state == "claimed" and not self.list.has_check(feature))


def _expiry(claim: Event) -> int:
    """A claim that is dated ahead holds for its length from when it came here, and one of our own not at all."""
    until = claim.payload(payloads.Claim).ends
    if claim.received and claim.received < claim.time:
        return claim.received + until - claim.time
    return 0 if clock.is_ahead(claim.time) else until
