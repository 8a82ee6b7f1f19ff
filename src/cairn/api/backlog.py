"""The feature list."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.arguments import Names
from cairn.api.opening import Opened, ignore
from cairn.base import clock, limits, text
from cairn.base.errors import CairnError
from cairn.base.values import Listing, frozen

if TYPE_CHECKING:
    from cairn.api.outcomes.backlog import Accepted, Claim, Feature, Features, NextFeature, Verdict


class Backlog(Opened):
    def features(self) -> "Features":
        """The features and their states."""
        from cairn.api.outcomes.backlog import Feature, Features
        from cairn.harness import gate

        with self._reading() as workspace:
            board = gate.open_board(workspace)
            return Features(tuple(Feature.of(board, feature) for feature in board.features), frozen(board.counts()))

    def next_feature(self) -> "NextFeature":
        """The feature to work on: regressions first, then by priority. If there is none, what is in the way."""
        from cairn import hosts
        from cairn.api.outcomes.backlog import Feature, NextFeature
        from cairn.harness import gate

        with self._reading() as workspace:
            board = gate.open_board(workspace)
            if chosen := board.next(hosts.caller()[1]):
                return NextFeature(Feature.of(board, chosen), ())
            return NextFeature(None, tuple(board.obstacles()))

    def add_feature(
        self,
        title: str,
        *,
        id: str | None = None,
        verify: str | None = None,
        priority: int | str | None = None,
        depends_on: Names = (),
        paths: Names = (),
    ) -> "Feature":
        """Add a feature, in the list's own style. `verify` is its check, a shell command."""
        from cairn.api.outcomes.backlog import Feature
        from cairn.harness import gate

        title = text.well_formed(title).strip()
        limits.check_note(title)
        if not title:
            raise CairnError("the feature has no text", "say what a user can do")
        with self._writing() as workspace:
            with workspace.locked():
                listed = gate.open_board(workspace).list
                fields = {
                    "priority": int(priority) if isinstance(priority, str) and priority.isdecimal() else priority,
                    "depends_on": [listed.find(name).id for name in arguments.names(depends_on)],
                    "paths": arguments.names(paths),
                    "verify": verify,
                }
                added = listed.add(title, id, {key: value for key, value in fields.items() if value not in (None, [])})
            return Feature.of(gate.open_board(workspace), added)

    def claim_feature(self, name: str | None = None, *, remote: bool = False, minutes: float | None = None) -> "Claim":
        """Take a feature, by default the next one. With `remote`, the claim holds across clones."""
        from cairn.api.outcomes.backlog import Claim
        from cairn.context import payloads
        from cairn.harness import claims, gate
        from cairn.sharing import remote as remotes

        if minutes is not None:
            minutes = arguments.duration(minutes, "claim's length", may_be_zero=True)
        with self._writing() as workspace:
            board = gate.open_board(workspace)
            team = remotes.choose(workspace, None, personal=False) if remote else None
            feature = gate.named_or_next(board, name)
            length = workspace.config["claim_minutes"] if minutes is None else minutes
            until = claims.claim(workspace, feature, length, team).payload(payloads.Claim).until
            return Claim(feature.id, feature.title, clock.to_datetime(until), changed=True)

    def release_feature(self, name: str, *, remote: bool = False) -> "Claim":
        """End anyone's claim on a feature."""
        from cairn.api.outcomes.backlog import Claim
        from cairn.harness import claims, gate
        from cairn.sharing import remote as remotes

        with self._writing() as workspace:
            board = gate.open_board(workspace)
            team = remotes.choose(workspace, None, personal=False) if remote else None
            feature = board.list.find(name)
            return Claim(feature.id, feature.title, None, changed=claims.release(workspace, feature, team))

    def verify_features(
        self,
        name: str | None = None,
        *,
        timeout: float | None = None,
        on_output: Callable[[str], None] = ignore,
        on_verdict: Callable[["Verdict"], None] = ignore,
    ) -> Listing["Verdict"]:
        """Run one feature's check, or all, and record the evidence. A check that fails is a result, not an error."""
        from cairn.api.outcomes.backlog import Evidence, Verdict
        from cairn.harness import gate

        if timeout is not None:
            timeout = arguments.duration(timeout, "timeout")
        with self._writing() as workspace:
            listed = gate.open_board(workspace).list
            chosen = [listed.find(name)] if name else [feature for feature in listed.features if not feature.dropped]
            latest = {}
            for run in gate.verify_all(workspace, [feature.id for feature in chosen], timeout, on_output):
                latest[run.key] = Verdict(run.key or "", run.text, Evidence.of(run))
                on_verdict(latest[run.key])
            return Listing(latest.values())

    def accept_features(self, names: Names = ()) -> Listing["Accepted"]:
        """Agree, as a person, to the changes of these features, or of all. It is refused in an agent's shell."""
        from cairn.api.outcomes.backlog import Accepted
        from cairn.harness import audit, gate

        with self._writing() as workspace:
            changes = audit.accept(gate.open_board(workspace), arguments.names(names))
            return Listing(Accepted(name, change) for name, change in changes.items())
