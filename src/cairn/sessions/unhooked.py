"""What was said without hooks is taken in only if a person asks for it.

Once an agent has been set up, a part of a transcript counts if it was there before, or if the session's hooks rang.
Parts are known by their place in the file, so a wrong clock at setup or removal changes nothing.
"""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from cairn import hosts
from cairn.base import clock, text
from cairn.base.errors import CairnError
from cairn.git import worktree
from cairn.git.repo import Repo
from cairn.hosts import user_level
from cairn.hosts.contract import Context, Step
from cairn.sessions import lasting
from cairn.sessions.lasting import LastingFile
from cairn.workspace import Workspace

if TYPE_CHECKING:
    from cairn.sessions.bookkeeping import LeftOut

TAKEN = "taken"
# A turn that is under way goes on as it began, and a new one is left out.
UNHEARD = "unheard"
# Even the rest of a turn is left out.
REMOVED = "removed"


class Setups:
    """For each agent that was ever set up, how often its hooks have gone or come back. Odd means that they are gone."""

    def __init__(self, workspace: Workspace) -> None:
        self._file = LastingFile(workspace, "setups", dict[str, int])
        self._changes: dict[str, int] = {}
        for copy in self._file.read_all():
            for name, count in copy.items():
                self._changes[name] = max(count, self._changes.get(name, 0))

    @property
    def is_empty(self) -> bool:
        return not self._changes

    def knows(self, name: str) -> bool:
        return name in self._changes

    def is_removed(self, name: str) -> bool:
        return self._changes.get(name, 0) % 2 == 1

    def note(self, name: str, removed: bool) -> None:
        self._changes.setdefault(name, 0)
        if removed != self.is_removed(name):
            self._changes[name] += 1
        self._file.write(self._changes)

    def note_unasked(self, agent: str, moment: int) -> None:
        """A user-level hook has rung. Nobody set it up for this clone, so earlier sessions wait until someone does."""
        if not self.knows(agent):
            self._changes[_history(agent)] = 1
            self._changes[_history_end(agent)] = moment
            self.note(agent, removed=False)

    def history_waits(self, agent: str) -> bool:
        return not self.knows(agent) or self.is_removed(_history(agent))

    def history_end(self, agent: str) -> int | None:
        """When a user-level hook first rang. From then on, what no hook has heard was said without hooks.

        It is a time, since that hook cannot wait while every transcript is measured.
        """
        return self._changes.get(_history_end(agent), 0) if self.knows(agent) else None

    def note_history_taken(self, agent: str) -> None:
        if self.knows(_history(agent)):
            self.note(_history(agent), removed=False)


def _history(agent: str) -> str:
    return f"{agent} history"


def _history_end(agent: str) -> str:
    return f"{agent} history ends"


class Exclusion(NamedTuple):
    """What is known of the folder in which a session started."""

    holds: bool = False
    changes: int = 0  # how often it has been excluded or let in again

    @property
    def has_ever_held(self) -> bool:
        return self.holds or self.changes > 0


class Mark(NamedTuple):
    offset: int
    state: str
    # A forked session opens with a copy of another's turns, which are dated before this.
    since: int = 0


def _is_mark(row: object) -> bool:
    match row:
        case [int(), str(), int()]:
            return True
    return False


class _StoredMarks(NamedTuple):
    marks: tuple[Annotated[tuple[Any, ...], _is_mark], ...] = ()  # each as a row of its fields
    heard: int | None = None  # None in a copy that is missing or damaged
    exclusion_changes: int = 0


class Marks:
    """One transcript's parts. A mark holds from its offset on, over those that were made before it."""

    def __init__(self, workspace: Workspace, agent: str, path: Path) -> None:
        self._file = LastingFile(workspace, f"{agent}-{lasting.name_for_transcript(path)}", _StoredMarks)
        self._marks: list[Mark] = []
        self._heard = 0  # the file's size at the latest ring
        self._exclusion_changes = 0  # as of that ring
        for copy in self._file.read_all():
            # Marks are only added, so the copy with more of them is the newer.
            if copy.heard is not None and (len(copy.marks), copy.heard) > (len(self._marks), self._heard):
                self._marks = [Mark(*row) for row in copy.marks]
                self._heard = copy.heard
                self._exclusion_changes = copy.exclusion_changes

    def at(self, offset: int) -> Mark:
        for mark in reversed(self._marks):
            if mark.offset <= offset:
                return mark
        return Mark(0, UNHEARD)

    @property
    def last(self) -> Mark:
        return self.at(clock.FOREVER)

    @property
    def is_open(self) -> bool:
        """Whether the session has rung and not ended, so that what it says next counts."""
        return self.last.state == TAKEN

    @property
    def has_taken_any(self) -> bool:
        return any(mark.state == TAKEN for mark in self._marks)

    def has_grown_unheard(self, size: int) -> bool:
        return self.is_open and size > self._heard

    def add(self, *marks: Mark) -> None:
        if marks != tuple(self._marks[-len(marks) :]):
            self._marks += marks
        self._file.write(_StoredMarks(tuple(map(tuple, self._marks)), self._heard, self._exclusion_changes))

    def hear(self, size: int, opening: Mark, exclusion: Exclusion) -> None:
        self._heard = size
        self._exclusion_changes = exclusion.changes
        self.add(opening)

    def close(self) -> None:
        """Nothing counts that came after the latest ring."""
        if self.is_open:
            self.add(Mark(max(self._heard, self.last.offset), UNHEARD))

    def notice(self, exclusion: Exclusion) -> None:
        """No hook rings while the folder is excluded, and the next ring must not speak for that time."""
        if exclusion.holds or exclusion.changes != self._exclusion_changes:
            self.close()

    def take_beginning(self, end: int) -> None:
        """What holds after it stays as it is."""
        later = sorted({self.at(mark.offset) for mark in self._marks if self.at(mark.offset).offset > end})
        self.add(Mark(0, TAKEN), self.at(end)._replace(offset=end), *later)

    def take_up_to(self, size: int) -> None:
        self._heard = size
        if self.is_open:
            self.add(Mark(0, TAKEN))
        else:
            self.add(Mark(0, TAKEN), Mark(size, UNHEARD))

    def start_over(self, size: int) -> None:
        """The file was rewritten, so the offsets mean nothing."""
        if not self.is_open:
            self.add(Mark(0, UNHEARD))
        elif self.last.offset != 0:
            self.add(Mark(0, UNHEARD), Mark(size, TAKEN))


def hooks_would_run(workspace: Workspace, agent: str) -> bool:
    """Whether they are there and switched on, in any worktree."""
    if _would_run_in(workspace.repo, agent) or _users_would_run(workspace.repo, agent):
        return True
    for root in worktree.present(workspace.repo):
        try:
            if root != workspace.repo.root and _would_run_in(Repo(root), agent):
                return True
        except (CairnError, OSError):
            continue
    return False


def _would_run_in(repo: Repo, agent: str) -> bool:
    host = hosts.host(agent)
    try:
        if not user_level.clones_hook_files(repo, agent):
            return False
        trouble = host.trouble(repo)
    except (CairnError, OSError):
        return False
    return trouble is None or trouble.advice is None  # only a switch needs a person


def _users_would_run(repo: Repo, agent: str) -> bool:
    try:
        return any(user_level.applies(repo, agent, origin) for origin in user_level.origins(repo, agent))
    except (CairnError, OSError):
        return False


def passing(steps: list[Step], context: Context, in_gap: bool) -> list[Step]:
    """The steps of one record that may be taken in. What it has to remember is kept in the transcript's context."""
    moment = context.get("time") or 0
    if in_gap and steps and not is_leaving_out(context):
        _begin_stretch(context.setdefault("unhooked", {"tasks": []}), moment)
    left_out: LeftOut | None = context.get("unhooked")
    if left_out is None:
        return steps
    passed = []
    for step in steps:
        if step.kind == "request" and left_out["turn"] and not in_gap and not context.get("subagent"):
            _end_stretch(left_out, moment)
        if left_out["turn"]:
            # A turn that the gap touched is left out to its end, since its reply tells what went before.
            subjects = [step.text] if step.kind == "task" else [subject for subject, _ in step.tasks]
            left_out["tasks"] = sorted({*left_out["tasks"], *map(_digest, subjects)})
        elif step.kind == "task" and step.text and _digest(step.text) in left_out["tasks"]:
            continue
        elif step.kind != "summary":  # a compaction retells the whole session
            # Hosts write the whole list of tasks each time, with those from the gap.
            tasks = [(subject, status) for subject, status in step.tasks if _digest(subject) not in left_out["tasks"]]
            passed.append(step._replace(tasks=tuple(tasks)))
    return passed


def _begin_stretch(left_out: "LeftOut", moment: int) -> None:
    left_out["turn"] = True
    left_out.setdefault("times", []).append([moment, clock.FOREVER])


def _end_stretch(left_out: "LeftOut", moment: int) -> None:
    left_out["turn"] = False
    if stretches := left_out.get("times"):
        start, _ = stretches[-1]
        stretches[-1] = [start, moment if moment >= start else clock.FOREVER]


def has_left_out(context: Context) -> bool:
    return "unhooked" in context


def has_left_out_everything(context: Context) -> bool:
    return has_left_out(context) and not context.get("turn")


def is_leaving_out(context: Context) -> bool:
    """Whether the transcript's present turn is one that stays out."""
    left_out: LeftOut = context.get("unhooked", {})
    return left_out.get("turn", False)


def was_leaving_out(context: Context, moment: int) -> bool:
    """By the transcript's own times, which its subagents share."""
    left_out: LeftOut = context.get("unhooked", {})
    return any(start <= moment < end for start, end in left_out.get("times", ()))


def explained(sessions: int) -> tuple[str, str]:
    """A statement and the next step."""
    return (
        f"left out what was said in {text.count(sessions, 'session')} while the hooks were removed or did not run",
        "to take it in, run `cairn capture session --all`, or name a transcript",
    )


def _digest(subject: str) -> str:
    return hashlib.sha256(subject.encode(errors="replace")).hexdigest()[:12]
