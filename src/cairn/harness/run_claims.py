"""The claims of a run, which keep every other run off its features."""

import contextlib
import time
from collections.abc import Callable, Iterator

from cairn.base import clock
from cairn.base.errors import CairnError
from cairn.clone import errands
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.features.listing import Feature
from cairn.git import history
from cairn.harness import claims, policy
from cairn.harness.attempt import Attempt
from cairn.harness.settings import Settings
from cairn.sharing import remote as remotes
from cairn.sharing import transports
from cairn.sharing.remote import Remote
from cairn.workspace import Workspace

_NETWORK_SECONDS = 120
_GATE_MINUTES = 30
_BUILT_FOR = 7 * clock.DAY  # time enough to merge it


class RunClaims:
    """A run's claims. They go to the team's remote, if there is one, so that runs in other clones see them."""

    def __init__(self, workspace: Workspace, settings: Settings, say: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._settings = settings
        self._say = say
        self._remote: Remote | None = None

    def choose_remote(self) -> None:
        """Unasked, cairn publishes a claim only where the team already keeps its memory."""
        workspace, wanted = self._workspace, self._settings.remote
        if wanted:
            self._remote = remotes.choose(workspace, None, personal=False)
        elif wanted is None and (history.remote_names(workspace.repo) or workspace.config["remote"]):
            with self._online("cannot tell whether other clones are at work"):
                remote = remotes.choose(workspace, None, personal=False)
                remotes.check_not_beside_team_remote(workspace, remote)
                if errands.pushes_to_team(workspace) or transports.has_data(workspace, remote):
                    self._remote = remote
                else:
                    self._say("Runs in other clones will not see this one's claims; --remote would publish them.")
        if self._remote:
            self._say(
                f"To keep other clones off its features, this run pushes claims to {self._remote.label}, "
                "and nothing else; --no-remote keeps them here."
            )

    @contextlib.contextmanager
    def _online(self, failure: str) -> Iterator[None]:
        """Nobody is there to type a password, and a network that is down should not end the night's work."""
        repo = self._workspace.repo
        repo.unattended_until = time.monotonic() + _NETWORK_SECONDS
        try:
            yield
        except claims.TakenError:
            raise
        except CairnError as error:
            self._workspace.warn(f"{failure}: {error.cause}")
        finally:
            repo.unattended_until = None

    def take(self, feature: Feature, session: str) -> bool:
        # The wait at the gate, behind the other jobs, is part of it.
        minutes = self._settings.session_seconds / 60 + _GATE_MINUTES * self._settings.jobs
        try:
            if self._remote:
                with self._online("claims stay in this clone for now"):
                    claims.claim(self._workspace, feature, minutes, self._remote, session)
                    return True
            claims.claim(self._workspace, feature, minutes, session=session)
        except claims.TakenError as error:
            self._say(f"{error.cause}.")
            return False
        return True

    def release(self, feature: str | None, session: str | None) -> None:
        """Unless it says that the feature was built, and this branch has that work."""
        held = [claim for claim in self._of(feature, session) if not self._has_landed_here(claim)]
        if feature and held:
            self._send(claims.withdraw(self._workspace, feature, held))

    def _has_landed_here(self, claim: Event) -> bool:
        landed = claim.payload(payloads.Claim).landed
        return bool(landed and history.is_ancestor(self._workspace.repo, landed, "HEAD"))

    def mark_as_built(self, attempt: Attempt, commit: str) -> None:
        if attempt.feature is None:
            return
        workspace = self._workspace
        ended = tuple(event.id for event in self._of(attempt.feature, attempt.session))
        built = workspace.event("claim", f"built {attempt.feature}")
        built = built._replace(key=attempt.feature, session=attempt.session, replaces=ended)
        built = built.with_payload(
            payloads.Claim(built.time, policy.version(workspace), commit, built.time + _BUILT_FOR)
        )
        self._send(*workspace.log.record([built]))

    def _of(self, feature: str | None, session: str | None) -> list[Event]:
        if feature is None or session is None:
            return []
        return self._workspace.log.select(Query(("claim",), key=feature, session=session, live=True))

    def _send(self, event: Event) -> None:
        if self._remote:
            with self._online("claims stay in this clone for now"):
                claims.publish(self._workspace, self._remote, event)
