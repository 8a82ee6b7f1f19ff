"""What was said without hooks is taken in only if a person asks for it.

Once an agent has been set up, a part of a transcript counts if it was there before, or if the session's hooks rang.
Parts are known by their place in the file, so a wrong clock at setup or removal changes nothing.
"""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from cairn import hosts
from cairn.base import clock, text
from cairn.base.errors import CairnError
from cairn.git import worktree
from cairn.git.repo import Repo
from cairn.hosts.contract import Context, Step
from cairn.sessions.lasting import LastingFile
from cairn.workspace import Workspace

TAKEN = "taken"
# A turn that is under way goes on as it began, and a new one is left out.
UNHEARD = "unheard"
# Even the rest of a turn is left out.
REMOVED = "removed"


class Setups:
    """For each agent that was ever set up, how often its hooks have gone or come back. Odd means that they are gone."""

    def __init__(self, workspace: Workspace) -> None:
        self._file = LastingFile(workspace, "setups")
        self._changes: dict[str, int] = {}
        for copy in self._file.read_all():
            for name, count in copy.items():
                if isinstance(count, int):
                    self._changes[name] = max(count, self._changes.get(name, 0))

    @property
    def is_empty(self) -> bool:
        return not self._changes

    def knows(self, name: str) -> bool:
        return name in self._changes

    def is_removed(self, name: str) -> bool:
        return self._changes.get(name, 0) % 2 == 1

    def note(self, name: str, removed: bool) -> None:
        self._changes[name] = self._changes.get(name, 0) + (removed != self.is_removed(name))
        self._file.write(self._changes)


class Mark(NamedTuple):
    offset: int
    state: str
    # A forked session opens with a copy of another's turns, which are dated before this.
    since: int = 0


class Marks:
    """One transcript's parts. A mark holds from its offset on, over those that were made before it."""

    def __init__(self, workspace: Workspace, agent: str, path: Path) -> None:
        # By name, since Codex moves a transcript to archive it.
        name = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:24]
        self._file = LastingFile(workspace, f"{agent}-{name}")
        self._marks: list[Mark] = []
        self._heard = 0  # the file's size at the latest ring
        for copy in self._file.read_all():
            match copy:
                case {"marks": list(listed), "heard": int(heard)}:
                    marks = [mark for entry in listed if (mark := _parsed(entry))]
                    # Marks are only added, so the copy with more of them is the newer.
                    if (len(marks), heard) > (len(self._marks), self._heard):
                        self._marks, self._heard = marks, heard

    def at(self, offset: int) -> Mark:
        return next((mark for mark in reversed(self._marks) if mark.offset <= offset), Mark(0, UNHEARD))

    @property
    def last(self) -> Mark:
        return self.at(clock.FOREVER)

    @property
    def is_open(self) -> bool:
        """Whether the session has rung and not ended, so that what it says next counts."""
        return self.last.state == TAKEN

    def has_grown_unheard(self, size: int) -> bool:
        return self.is_open and size > self._heard

    def add(self, *marks: Mark) -> None:
        if marks != tuple(self._marks[-len(marks) :]):
            self._marks += marks
        self._file.write({"marks": [list(mark) for mark in self._marks], "heard": self._heard})

    def hear(self, size: int, opening: Mark) -> None:
        self._heard = size
        self.add(opening)

    def close(self) -> None:
        """Nothing counts that came after the latest ring."""
        if self.is_open:
            self.add(Mark(max(self._heard, self.last.offset), UNHEARD))

    def take_up_to(self, size: int) -> None:
        self._heard = size
        if self.is_open:
            self.add(Mark(0, TAKEN))
        else:
            self.add(Mark(0, TAKEN), Mark(size, UNHEARD))

    def start_over(self, size: int) -> None:
        """The file was rewritten, so the offsets mean nothing."""
        if self.last[:2] != (0, TAKEN):
            self.add(Mark(0, UNHEARD), *([Mark(size, TAKEN)] if self.is_open else []))


def _parsed(entry: object) -> Mark | None:
    match entry:
        case [int(offset), str(state), int(since)]:
            return Mark(offset, state, since)
    return None


def hooks_would_run(workspace: Workspace, agent: str) -> bool:
    """Whether they are there and switched on, in any worktree."""
    if _would_run_in(workspace.repo, agent):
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
        if not host.hook_files(repo):
            return False
        trouble = host.trouble(repo)
    except (CairnError, OSError):
        return False
    return trouble is None or trouble.advice is None  # only a switch needs a person


def passing(steps: list[Step], context: Context, in_gap: bool) -> list[Step]:
    """The steps of one record that may be taken in. What it has to remember is kept in the transcript's context."""
    moment = context.get("time") or 0
    if in_gap and steps and not is_leaving_out(context):
        left_out = context.setdefault("unhooked", {"tasks": []})
        left_out["turn"] = True
        left_out.setdefault("times", []).append([moment, clock.FOREVER])
    if (left_out := context.get("unhooked")) is None:
        return steps
    passed = []
    for step in steps:
        if step.kind == "request" and left_out["turn"] and not in_gap and not context.get("subagent"):
            left_out["turn"] = False
            for stretch in left_out.get("times", [])[-1:]:
                stretch[1] = moment if moment >= stretch[0] else clock.FOREVER
        if left_out["turn"]:
            # A turn that the gap touched is left out to its end, since its reply tells what went before.
            subjects = [step.text] if step.kind == "task" else [subject for subject, _ in step.tasks]
            left_out["tasks"] = sorted({*left_out["tasks"], *map(_digest, subjects)})
        elif step.kind != "summary":  # a compaction retells the whole session
            # Hosts write the whole list of tasks each time, with those from the gap.
            tasks = tuple(task for task in step.tasks if _digest(task[0]) not in left_out["tasks"])
            passed.append(step._replace(tasks=tasks))
    return passed


def has_left_out(context: Context) -> bool:
    return "unhooked" in context


def has_left_out_everything(context: Context) -> bool:
    return has_left_out(context) and not context.get("turn")


def is_leaving_out(context: Context) -> bool:
    """Whether the transcript's present turn is one that stays out."""
    return bool(context.get("unhooked", {}).get("turn"))


def was_leaving_out(context: Context, moment: int) -> bool:
    """By the transcript's own times, which its subagents share."""
    return any(start <= moment < end for start, end in context.get("unhooked", {}).get("times", ()))


def explained(sessions: int) -> tuple[str, str]:
    """A statement and the next step."""
    return (
        f"left out what was said in {text.count(sessions, 'session')} while the hooks were removed or did not run",
        "to take it in, run `cairn capture session --all`, or name a transcript",
    )


def _digest(subject: str) -> str:
    return hashlib.sha256(subject.encode(errors="replace")).hexdigest()[:12]
