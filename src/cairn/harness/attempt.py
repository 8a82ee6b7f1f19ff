"""One session's try at a feature, on its way through the gate."""

import os
from typing import NamedTuple

from cairn.git import bystanders
from cairn.git.repo import Repo

# Set for everything that `harness run` starts.
SESSION_VARIABLE = "CAIRN_HARNESS_SESSION"
INITIALIZER = "(initializer)"


class Usage(NamedTuple):
    """None where the host does not say."""

    seconds: float | None = None
    cost_usd: float | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None


class Fault(NamedTuple):
    """Why work does not land."""

    reason: str  # goes on from "because"
    output: str = ""
    # `contaminated` costs a try. `deferred` is no fault of the work's, and `held` waits for a person.
    verdict: str = "contaminated"
    paths: tuple[str, ...] = ()  # for which it is held
    broken: tuple[str, ...] = ()  # finished features whose checks now fail
    # What went wrong, if it is of a kind that would go wrong for every feature.
    trouble: str | None = None


class Attempt(NamedTuple):
    session: str
    feature: str | None  # None for the initializer
    base: str  # the commit that the session started from
    branch: str
    began: int = 0
    work: str | None = None  # a commit that holds all of it, if it is not in the run's work tree
    made_on: str | None = None  # the branch of the session that made earlier work
    used: Usage = Usage()
    is_empty: bool = False
    mishap: str | None = None  # how the session ended, if badly
    excuse: str | None = None  # why it is not to blame if the work is unfinished
    refused: tuple[str, ...] = ()  # the tool calls that the host did not allow
    fault: Fault | None = None  # one that is known before the gate

    @property
    def name(self) -> str:
        return self.feature or INITIALIZER

    @property
    def label(self) -> str:
        return self.feature or "the initializer"

    @property
    def has_session(self) -> bool:
        """Earlier work that is offered to the gate again needs none."""
        return bool(self.began)

    def variables(self, repo: Repo) -> dict[str, str]:
        own = {SESSION_VARIABLE: self.session, "CAIRN_FEATURE": self.feature or ""}
        return own | bystanders.session_variables(repo)


def is_under_harness() -> bool:
    return bool(os.environ.get(SESSION_VARIABLE))
