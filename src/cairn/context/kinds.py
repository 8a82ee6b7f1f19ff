"""The table of event kinds. Whatever asks "which kinds?" reads it, so a new kind is one more entry here.

A kind that is not in the table, such as one from a later version, is still stored, searched and shared.
"""

from typing import Any, Literal, NamedTuple

from cairn.context import payloads

Role = Literal[
    # Written on purpose:
    "goal",
    "task",  # open until something closes it
    "closing",
    "milestone",
    "message",
    "step",  # reasoning on the way to a commit
    "knowledge",  # stands until it is replaced; takes `why` and `replaces`
    # Recorded by cairn:
    "session",
    "git",
    "harness",
    "upkeep",
    "mask",  # stands for, or hides, another event; never shown
]
_RECORDED: tuple[Role, ...] = ("session", "git", "harness", "upkeep", "mask")


class Command(NamedTuple):
    """Gives a kind a `capture` command that takes its text."""

    help: str
    example: str  # the arguments


class Listed(NamedTuple):
    """Gives a kind of knowledge its list in the briefing and the pack."""

    key: str  # in the JSON
    label: str  # at the start of each line
    rank: int  # among the briefing's sections; the lower gets a tight budget first
    in_why: Literal["decisions", "rejected", "lessons"] = "decisions"


class Shared(NamedTuple):
    """What the team gets, by default, of an event that was read from a transcript. A written note goes whole."""

    text: Literal["whole", "intent", "summary", "runner", "effect"]
    fields: tuple[str, ...] = ()


class Kind(NamedTuple):
    name: str
    role: Role
    # Where one that still stands applies. None for what only happened.
    scope: Literal["branch", "project"] | None = None
    payload: type[tuple[Any, ...]] | None = None
    command: Command | None = None
    listed: Listed | None = None
    # In a search, if it was read from a transcript. An answer counts for more than a command.
    weight: float = 0.45
    shared: Shared | None = None


TABLE = (
    Kind("goal", "goal", "branch"),
    Kind(
        "next",
        "task",
        "branch",
        payloads.Next,
        Command("Open a task and put it first.", '"make refunds honour the discount"'),
    ),
    Kind(
        "todo",
        "task",
        "branch",
        payloads.Assignment,
        Command("Open a task.", '"confirm the rounding rule with finance"'),
    ),
    Kind("checkpoint", "task", "branch", payloads.TaskState),
    Kind("done", "closing"),
    Kind("dropped", "closing"),
    Kind(
        "milestone",
        "milestone",
        "branch",
        payloads.Milestone,
        Command("Record finished work, linked to its commit.", '"cart totals take a discount"'),
    ),
    Kind("message", "message", "project"),
    Kind(
        "observe",
        "step",
        payload=payloads.Action,
        command=Command("Record something seen.", '"total() adds tax per line" --file shop/cart.py'),
    ),
    Kind("think", "step", command=Command("Record a thought.", '"the discount has to come before tax"'), weight=0.8),
    Kind(
        "act",
        "step",
        payload=payloads.Action,
        command=Command("Record something done.", '"moved tax to the end of total()" --file shop/cart.py'),
        shared=Shared("effect", ("pull_request",)),
    ),
    Kind(
        "decision",
        "knowledge",
        "project",
        command=Command("Record a decision.", '"prices are integer cents" --why "floats drift"'),
        listed=Listed("decisions", "Decided", rank=50),
    ),
    Kind(
        "pattern",
        "knowledge",
        "project",
        command=Command("Record a convention to follow.", '"one test module for each source module"'),
        listed=Listed("patterns", "Pattern", rank=70),
    ),
    Kind(
        "rejected",
        "knowledge",
        "project",
        command=Command("Record an approach that failed.", '"round each line" --why "totals drift"'),
        listed=Listed("rejected", "Rejected", rank=40, in_why="rejected"),
    ),
    Kind(
        "lesson",
        "knowledge",
        "project",
        command=Command(
            "Record a cause that was found, or a trap.", '"totals drifted because tax was rounded on each line"'
        ),
        listed=Listed("lessons", "Lesson", rank=55, in_why="lessons"),
    ),
    Kind("start", "session", payload=payloads.Start, shared=Shared("whole")),
    Kind("request", "session", payload=payloads.Request, weight=1.0, shared=Shared("intent", ("intent",))),
    Kind("plan", "session", payload=payloads.Intent, weight=1.0, shared=Shared("intent", ("intent",))),
    Kind("approval", "session"),
    Kind("task", "session", payload=payloads.TaskState, weight=0.7, shared=Shared("whole")),
    Kind("test", "session", payload=payloads.TestRun, shared=Shared("runner", ("verdict", "failed"))),
    Kind("reply", "session", payload=payloads.Reply, weight=1.0, shared=Shared("summary", ("edited",))),
    Kind("summary", "session", payload=payloads.Summary, weight=0.8),
    Kind("report", "session", weight=0.9),
    Kind("end", "session", payload=payloads.End, shared=Shared("whole")),
    Kind("proposal", "upkeep", payload=payloads.Finding),
    Kind("commit", "git", payload=payloads.Commit, weight=1.0),
    Kind("rewrite", "git", payload=payloads.Rewrite),
    Kind("rename", "git", payload=payloads.BranchLink),
    Kind("restart", "git", payload=payloads.Restart),
    Kind("merged", "git", payload=payloads.BranchLink),
    Kind("evidence", "harness", payload=payloads.Evidence),
    Kind("claim", "harness", payload=payloads.Claim),
    Kind("accept", "harness", payload=payloads.Acceptance),
    Kind("transition", "harness", payload=payloads.Transition),
    Kind("recheck", "harness", payload=payloads.Recheck),
    Kind("reviewed", "upkeep"),
    Kind("reopened", "upkeep"),
    Kind("pin", "upkeep"),
    Kind("unpin", "upkeep"),
    Kind("rules", "upkeep", payload=payloads.Rules),
    Kind("vetted", "upkeep", payload=payloads.Vetted),
    Kind("forget", "mask"),
    Kind("stub", "mask"),
)
_BY_NAME = {kind.name: kind for kind in TABLE}
_UNKNOWN = Kind("", "upkeep")


def of(name: str) -> Kind:
    return _BY_NAME.get(name, _UNKNOWN)


def is_known(name: str) -> bool:
    return name in _BY_NAME


def named(*roles: Role) -> tuple[str, ...]:
    return tuple(kind.name for kind in TABLE if kind.role in roles)


def lists() -> dict[str, Listed]:
    """By kind, in the order of their ranks."""
    found = [(kind.name, kind.listed) for kind in TABLE if kind.listed]
    return dict(sorted(found, key=lambda entry: entry[1].rank))


NOTES = tuple(kind.name for kind in TABLE if kind.role not in _RECORDED)
TASKS = named("task")
CLOSINGS = named("closing")
STEPS = named("step")
KNOWLEDGE = named("knowledge")
GIT = named("git")
HARNESS = named("harness")
MASKS = named("mask")
VERDICTS = ("reviewed", "pin", "unpin")
REMOVALS = ("forget", "dropped")
PROJECT_WIDE = tuple(kind.name for kind in TABLE if kind.scope == "project")
# The notes that explain a commit.
REASONS = named("step", "knowledge", "milestone")
# What shows that someone worked on a branch.
WORK = (*NOTES, "commit", "request")
ACTIVITY = (*WORK, "reply")

# The verdicts with which a session of the harness ends when its work does not land.
SET_ASIDE = ("contaminated", "deferred", "held")

STATUSES = ("open", "in-progress", "blocked", "completed")
