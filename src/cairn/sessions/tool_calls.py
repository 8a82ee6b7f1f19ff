"""Make events of the agent's tool calls: what it read, edited and ran, and its plans and tasks."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Protocol, cast

from cairn.base import masking, patterns, text
from cairn.context import events, payloads
from cairn.context.events import Event
from cairn.hosts.contract import Context, Step
from cairn.sessions import commit_message, intent, memory_reads, verdicts
from cairn.sessions.bookkeeping import Bookkeeping
from cairn.sessions.keeping import CHARACTERS, kept
from cairn.sessions.memory_writes import MemoryWrites

_OUTPUT_CHARACTERS = 8000  # from its end, for a failure's last lines
_MOST_PATHS = 200
_PATH_CHARACTERS = 1024
_PULL_REQUEST = patterns.lazy(r"/(?:pull|merge_requests)/(?P<number>\d{1,9})\b")
_CALLS_CAIRN = patterns.lazy(
    r"(?:\S+ ){0,3}?(?:\S*/)?(?:git-)?cairn'? (?:-C \S+ )?(?:capture|forget|import|recall|resume|search|show|why)\b"
)


class MakeEvent(Protocol):
    def __call__(self, kind: str, record: str, body: str, payload: tuple[Any, ...] | None = None) -> Event: ...


class ToolCalls:
    def __init__(
        self,
        roots: Sequence[str],
        context: Context,
        make_event: MakeEvent,
        memory: MemoryWrites,
        opened: Callable[[list[str]], list[str]],
    ) -> None:
        self._roots = roots
        self._context = context
        self._books = cast("Bookkeeping", context)
        self._event = make_event
        self._memory = memory
        self._opened = opened

    def refused(self, step: Step) -> str:
        """No more of the call than would have been kept had it run."""
        if step.paths:
            is_memory = self._memory.among(step.paths[:_MOST_PATHS], self._context.get("cwd", ""))
            return "" if is_memory else ", ".join(self._in_project(step.paths))
        return "" if _calls_cairn(verdicts.segments(step.about)) else _command_line(step.about)

    def feed(self, step: Step) -> Iterator[Event]:
        if step.kind == "observe" and not step.text and not step.paths:
            self.tops(self._context.get("cwd", ""))  # it only says that the turn went on, and where
            return
        if remembered := self._remembered(step):
            mark = self._event("act", f"{step.id} memory", "wrote to memory", payloads.Action(memory=remembered))
            yield mark._replace(private=True)
        if shown := self._shown(step):
            mark = self._event("act", f"{step.id} shown", "opened memory", payloads.Action(memory=shown))
            yield mark._replace(private=True)
        match step.kind:
            case "observe" if step.text:
                yield self._event("observe", step.id, kept(step.text, CHARACTERS["line"]))
            case "observe" | "edit":
                yield from self._touched(step, in_memory=bool(remembered))
            case "private_note":
                yield self._private_mark(step)
            case "command":
                yield from self._command(step)
            case "plan" if step.text.strip():
                plan = kept(step.text, CHARACTERS["plan"])
                yield self._event("plan", step.id, plan, payloads.Intent(intent.plan_title(plan) or ""))
            case "task":
                yield from self._task(step.id, step.key or step.id, step.text, step.status)
            case "task_list":
                yield from self._task_list(step)

    def _touched(self, step: Step, in_memory: bool) -> Iterator[Event]:
        paths = self._in_project(step.paths)
        if not paths:
            return
        is_edit = step.kind == "edit"
        turn = self._books["turn"]
        turn["edited"] = turn.get("edited") or is_edit
        kind, verb = ("act", "edited") if is_edit else ("observe", "read")
        action = payloads.Action(in_memory=True) if in_memory else None
        event = self._event(kind, step.id, f"{verb} {', '.join(paths)}", action)
        yield event._replace(files=dict.fromkeys(paths))

    def _remembered(self, step: Step) -> list[str]:
        cwd = self._context.get("cwd", "")
        if step.kind == "command" and step.status != "denied":
            return self._memory.by_command(step.text, cwd)
        if step.kind == "edit":
            return self._memory.among(step.paths[:_MOST_PATHS], cwd)
        return []

    def _shown(self, step: Step) -> list[str]:
        names = [step.text] if step.kind == "show" else []
        if step.kind == "command" and step.status != "denied":
            names = memory_reads.names_in(step.text)
        return self._opened([text.well_formed(name) for name in names]) if any(names) else []

    def _command(self, step: Step) -> Iterator[Event]:
        parts = verdicts.segments(step.text)
        if run := verdicts.read(parts, step.status, step.output):
            runner = kept(run.runner, CHARACTERS["runner"])
            failure = _failure(step.output) if run.verdict == "failed" else ""
            directory = self._directory_after(verdicts.moves(parts))
            result = payloads.TestRun(runner, run.verdict, run.failed, failure, directory)
            yield self._event("test", step.id, runner, result)
        _, _, after_cairn = step.text.partition("cairn")
        if "<private>" in step.text or "--private" in after_cairn:
            self._books["turn"]["hushed"] = True  # the reply is likely to repeat what was noted privately
            if step.status != "denied" and "cairn" in step.text:
                yield self._private_mark(step)
        if not parts or step.status == "denied" or _calls_cairn(parts):
            return
        action = payloads.Action(
            outcome=step.status,
            output=_failure(step.output) if step.status == "failed" and not run else "",
            committed=step.status != "failed" and any(map(verdicts.commits, parts)),
            pull_request=_opened_pull_request(parts, step.output),
        )
        if action.committed:
            action = action._replace(message=kept(commit_message.given_in(step.text), CHARACTERS["message"]))
        yield self._event("act", step.id, f"ran {_command_line(step.text)}", action)

    def _directory_after(self, moves: Sequence[str]) -> str:
        """From the top of the work tree. A host may report the directory that the command left its shell in."""
        cwd = self._context.get("cwd", "")
        way = os.path.normpath(os.path.join("", *moves))
        reached = cwd if cwd.endswith(f"/{way}") else os.path.normpath(os.path.join(cwd, way))
        inside = self._in_project([reached])
        return kept(inside[0], CHARACTERS["label"]) if inside else ""

    def _private_mark(self, step: Step) -> Event:
        """It keeps the turn from the team even in a clone that does not have the note."""
        return self._event("act", f"{step.id} private", "wrote a private note")._replace(private=True)

    def _task_list(self, step: Step) -> Iterator[Event]:
        listed = {task_key(subject): (subject, status) for subject, status in step.tasks}
        gone = {key: ("", "removed") for key in self._books.get("tasks", {}) if key not in listed}
        for key, (subject, status) in (listed | gone).items():
            yield from self._task(f"{step.id} {key}", key, subject, status)

    def _task(self, record: str, key: str, subject: str, status: str | None) -> Iterator[Event]:
        tasks = self._books.setdefault("tasks", {})
        old_subject, old_status = tasks.get(key, ["", "open"])
        subject = kept(subject, CHARACTERS["task"]) or old_subject
        status = status or old_status
        is_tidied_away = old_status == "completed" and status == "removed"
        if not subject or is_tidied_away or tasks.get(key) == [subject, status]:
            return
        tasks[key] = [subject, status]
        position = list(tasks).index(key) + 1
        yield self._event("task", record, subject, payloads.TaskState(status, position))._replace(key=key)

    def _in_project(self, paths: Sequence[str]) -> list[str]:
        """Paths from the top of the work tree. Others, such as the agent's own memory, are left out."""
        cwd = self._context.get("cwd", "")
        tops = tuple(self.tops(cwd))
        inside = [found for path in paths if path and (found := _from_top(path, cwd, tops)) is not None]
        return [path for path in inside[:_MOST_PATHS] if not path.startswith(".git/") and len(path) < _PATH_CHARACTERS]

    def tops(self, cwd: str) -> Sequence[str]:
        """A transcript from another machine names no worktree of ours; its highest directory so far stands in."""
        if not cwd:
            return self._roots
        top = self._books.get("top")
        if top is None or not (cwd + "/").startswith(top + "/"):
            self._books["top"] = cwd
        return [*self._roots, self._books["top"]] if self._books.get("foreign") else self._roots


@lru_cache(maxsize=256)  # a session comes back to the same files
def _from_top(path: str, cwd: str, tops: tuple[str, ...]) -> str | None:
    full = os.path.normpath(os.path.join(cwd, text.well_formed(path)))
    return next((full.removeprefix(top + "/") for top in tops if full.startswith(top + "/")), None)


def _calls_cairn(parts: list[str]) -> bool:
    """A note's text must not be copied to where neither --private nor a purge would reach it."""
    return any(_CALLS_CAIRN.match(part) for part in parts)


def _command_line(command: str) -> str:
    return kept(verdicts.without_heredocs(command), CHARACTERS["line"])


def _failure(output: str) -> str:
    return verdicts.tail(masking.clean(text.well_formed(output[-_OUTPUT_CHARACTERS:])))


def _opened_pull_request(parts: list[str], output: str) -> int:
    """Its number, or 0."""
    if not any(part.startswith(("gh pr create", "glab mr create")) for part in parts):
        return 0
    link = _PULL_REQUEST.search(output)
    return int(link["number"]) if link else 0


def task_key(subject: str) -> str:
    return events.derived_id("task", subject, "")[:12]
