"""What an event's `data` holds. `kinds.py` says which payload goes with which kind; docs/format.md what it means."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Annotated, Any, NamedTuple

from cairn.base import clock
from cairn.base.records import Oid

Number = Annotated[int, lambda number: abs(number) < clock.FOREVER]  # so that it fits the index
Amount = Annotated[float, lambda amount: 0 <= amount < clock.FOREVER]


class Marks(NamedTuple):
    """What an event of any kind may carry."""

    copy: str | None = None
    quotes: str | None = None
    placed: Number = 0
    setbacks: Number = 0
    source: str | None = None
    vetted: bool = False
    quotes_too: Sequence[str] = ()
    # Of a note that was edited or brought back: when, and by whom.
    revised: Number = 0
    reviser: str | None = None
    # Of an edit: the forms that it goes on from, back to when the note was last opened.
    edit_of: Sequence[str] = ()
    # When its present words replaced others, and in which agent's session.
    reworded: Number = 0
    reworded_with: str | None = None
    reworded_in: str | None = None

    @property
    def quoted(self) -> tuple[str, ...]:
        """Every event whose words it holds."""
        return (self.quotes, *self.quotes_too) if self.quotes else ()


class Assignment(NamedTuple):
    """What a task of any kind may carry."""

    to: str | None = None


class Next(NamedTuple):
    after: Sequence[str] = ()


class TaskState(NamedTuple):
    status: str | None = None
    position: Number = 0


class Milestone(NamedTuple):
    uncommitted: bool = False


class Start(NamedTuple):
    machine: str | None = None
    worktree: str = ""
    machine_id: str | None = None


class End(NamedTuple):
    reason: str = ""


class Intent(NamedTuple):
    intent: str = ""


class Request(NamedTuple):
    intent: str = ""
    headless: bool = False  # a program started the session, and nobody was there to answer
    # Of an answer to the agent's question:
    question: str = ""
    answer: str = ""
    chosen: bool = False  # it is among the options that were offered
    meaning: str = ""  # what the agent said that option meant
    passed_over: Sequence[str] = ()
    # Of a refusal:
    refused: str = ""  # the command, or the path of the edit


class Finding(NamedTuple):
    """Knowledge that nobody wrote as a note. Its source's id is the mark `quotes`."""

    grade: str = ""  # quoted or candidate
    signal: str = ""
    quote: str = ""
    also_quotes: str | None = None
    kind: str = ""  # of a `proposal`: the kind of knowledge that it would be
    overtakes: Sequence[str] = ()  # of a cause: the earlier ones that it shows to have been guesses


class Reply(NamedTuple):
    edited: bool = False
    summary: str = ""
    question: str = ""


class Summary(NamedTuple):
    about: str | None = None


class TestRun(NamedTuple):
    runner: str = ""
    verdict: str = ""
    failed: Sequence[str] = ()
    output: str = ""
    directory: str = ""  # where it ran, if not at the top of the work tree

    @property
    def first_failed(self) -> Sequence[str]:
        return self.failed[:5]

    @property
    def outcome(self) -> str:
        """For people."""
        if self.verdict in ("", "unknown"):
            return "ran, result unknown"
        return f"{self.verdict}: {', '.join(self.first_failed)}" if self.failed else self.verdict


class Action(NamedTuple):
    outcome: str | None = None
    output: str = ""
    committed: bool = False
    message: str = ""  # the commit's, if it has a body
    pull_request: Number = 0
    memory: Sequence[str] = ()
    in_memory: bool = False


class Commit(NamedTuple):
    """Each agent's snapshot is beside these, under `snapshot_key`."""

    patch: Oid | None = None
    branch_patch: Oid | None = None
    reverts: Sequence[Oid] = ()
    open: Sequence[str] = ()


def snapshot_key(agent: str) -> str:
    return f"memory.{agent}"


class Rewrite(NamedTuple):
    old: Sequence[Oid] = ()
    patch: Oid | None = None
    branch_patch: Oid | None = None


class BranchLink(NamedTuple):
    from_: str = ""
    as_of: Number = 0
    old: Sequence[Oid] = ()
    until: Number = 0


class Restart(NamedTuple):
    after: Sequence[str] = ()


class Evidence(NamedTuple):
    command: str | None = None
    policy: str | None = None
    output: str = ""
    attachments: Mapping[str, Oid] = MappingProxyType({})
    exit: Number | None = None
    passed: bool = False
    code: Sequence[str] = ()


class Claim(NamedTuple):
    until: Number = 0
    policy: str | None = None
    landed: Oid | None = None  # the commit that built the feature; the claim then keeps others from building it again
    built_until: Number = 0  # in place of `until`, since release 0.1 would honour that even after the merge

    @property
    def ends(self) -> int:
        return max(self.until, self.built_until)


class Acceptance(NamedTuple):
    terms: dict[str, Any] | None = None
    policy: str | None = None
    enrols: bool = False
    settles: Sequence[str] = ()  # the transitions that waited for a person


class Transition(NamedTuple):
    verdict: str | None = None
    policy: str | None = None
    rescue: str | None = None
    output: str = ""  # of the check, hook or host that was the cause
    paths: Sequence[str] = ()
    ignored: Sequence[str] = ()  # the ignored files whose changes were undone
    kept: str | None = None  # the folder, under the git directory, with the files that did not land
    work: Oid | None = None  # the session's work as a commit, which can be offered to the gate again
    checks: Sequence[str] = ()  # digests of the checks that it is about
    # Of one that ends a session: when that began, the branch that it was on, and what it used.
    began: Number = 0
    branch: str | None = None
    seconds: Amount | None = None
    cost_usd: Amount | None = None
    tokens_in: Number | None = None
    tokens_out: Number | None = None

    @property
    def never_began(self) -> bool:
        """Whether it ends a session that the host kept from doing anything."""
        return self.verdict == "deferred" and not self.rescue


class Recheck(NamedTuple):
    upheld: Mapping[str, Sequence[str]] = MappingProxyType({})  # by fingerprint, the evidence whose checks passed on it


class Rules(NamedTuple):
    private: Sequence[str] = ()


class Vetted(NamedTuple):
    ids: Sequence[str] = ()
