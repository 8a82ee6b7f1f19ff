"""Turn a host's steps into events, one for each record. What spans records is kept in the transcript's context."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, cast

from cairn.base import clock, masking, patterns, private_spans, records, text
from cairn.context import events, payloads
from cairn.context.events import Event
from cairn.hosts.contract import Context, Step
from cairn.sessions import intent, verdicts
from cairn.sessions.bookkeeping import Bookkeeping, HeldProse
from cairn.sessions.memory_writes import MemoryWrites

_CHARACTERS = {"request": 8000, "reply": 4000, "think": 2000, "summary": 12_000, "plan": 8000, "line": 500}
# Records that are written together may be dated a little out of order.
_JITTER = 2 * clock.SECOND
_PULL_REQUEST = patterns.lazy(r"/(?:pull|merge_requests)/(\d{1,9})\b")
_CALLS_CAIRN = patterns.lazy(r"(?:\S+ ){0,3}?(?:\S*/)?(?:git-)?cairn'? (?:-C \S+ )?(?:capture|forget|import|recall)\b")


def kept(body: str, characters: int) -> str:
    """Masked before it is cut, so that a cut cannot leave half a secret unrecognised."""
    body = private_spans.cut(text.well_formed(body))[: characters + 4000]
    return text.clip(masking.clean(body).strip(), characters)


class Turns:
    def __init__(
        self, agent: str, author: str, roots: Sequence[str], context: Context, memory: MemoryWrites | None = None
    ) -> None:
        self._memory = memory or MemoryWrites(dict)
        self._agent = agent
        self._author = author
        self._roots = roots
        self.context = context
        self.books = cast("Bookkeeping", context)  # the same dictionary, for the keys that are cairn's own
        self._turn = self.books.setdefault("turn", {})

    def feed(self, step: Step) -> Iterator[Event]:
        if self.context.get("subagent") and step.kind not in ("observe", "edit", "command", "private_note"):
            return
        if not self.context.get("subagent"):
            self._notice_setback()
        if step.kind == "request":
            yield from self._request(step)
        elif step.kind == "turn_end" and step.status != "failed":
            yield from self._reply()
        elif step.kind == "summary":
            yield self._event(
                "summary", step.id, kept(step.text, _CHARACTERS["summary"]), payloads.Summary(step.status)
            )
        else:
            if not self.context.get("subagent"):
                yield from self._thought()
            yield from self._activity(step)

    def reply_from_hook(self, said: str, moment: int, turn: str) -> Iterator[Event]:
        """The host may ring before the reply is on disk. Keyed by its request, it is the same event either way."""
        if not self._turn.get("id") or self._turn.get("made_up"):
            self._turn.update({"id": turn, "time": moment, "replied": False, "made_up": True})
        if not self._turn.get("replied") and self._turn["time"] <= moment:
            prose = self._turn.get("prose")
            if prose and said.strip() and prose["text"][-80:].rstrip("…") not in kept(said, 2 * _CHARACTERS["reply"]):
                yield from self._thought()
            if said.strip() and not self._turn.get("prose"):
                self._hold(Step("prose", self._turn["id"], said), max(moment, self._time()))
                self._turn["awaited"] = self._turn["prose"]["text"]
            yield from self._reply()

    def at_rest(self) -> Iterator[Event]:
        """An older transcript does not mark a turn's end, so its last words are taken as the reply."""
        prose = self._turn.get("prose")
        if prose and not prose["continues"] and not prose.get("taken"):
            yield self._reply_event(prose["id"], prose)
            prose["taken"] = True

    def _request(self, step: Step) -> Iterator[Event]:
        if not (asked := kept(intent.request(step.text), _CHARACTERS["request"])):
            return
        yield from self._reply()
        is_follow_up = self.books.get("has_spoken", False)
        self.books["has_spoken"] = is_follow_up or len(asked) > 12  # a greeting opens no conversation
        self._turn = {"id": step.id, "time": self._time()}
        self.books["turn"] = self._turn
        title = intent.plan_title(asked) if intent.is_plan(asked) else None
        # Only a session's first real request on each branch is its intent; the rest stay private.
        stated = self.books.setdefault("intents", [])
        goal = title or intent.of(asked, is_follow_up) if self.context.get("branch") not in stated else None
        if goal:
            stated.append(self.context.get("branch"))
        self._turn["opens"] = bool(goal)
        yield self._event("request", step.id, asked, payloads.Intent(goal or ""))
        if title:
            yield self._event("plan", step.id, title, payloads.Intent(title))

    def _activity(self, step: Step) -> Iterator[Event]:
        if remembered := self._remembered(step):
            mark = self._event("act", f"{step.id} memory", "wrote to memory", payloads.Action(memory=remembered))
            yield mark._replace(private=True)
        match step.kind:
            case "prose":
                self._hold(step, self._time())
            case "observe" if step.text:
                yield self._event("observe", step.id, kept(step.text, _CHARACTERS["line"]))
            case "observe" | "edit" if paths := self._in_project(step.paths):
                kind, verb = ("act", "edited") if step.kind == "edit" else ("observe", "read")
                self._turn["edited"] = self._turn.get("edited") or step.kind == "edit"
                event = self._event(
                    kind, step.id, f"{verb} {', '.join(paths)}", payloads.Action(in_memory=bool(remembered))
                )
                yield event._replace(files=dict.fromkeys(paths))
            case "private_note":
                yield self._private_mark(step)
            case "command":
                yield from self._command(step)
            case "plan" if step.text.strip():
                plan = kept(step.text, _CHARACTERS["plan"])
                yield self._event("plan", step.id, plan, payloads.Intent(intent.plan_title(plan) or ""))
            case "task":
                yield from self._task(step.id, step.key or step.id, step.text, step.status)
            case "task_list":
                listed = {
                    events.derived_id("task", subject, "")[:12]: (subject, status) for subject, status in step.tasks
                }
                gone = {key: ("", "removed") for key in self.books.get("tasks", {}) if key not in listed}
                for key, (subject, status) in (listed | gone).items():
                    yield from self._task(f"{step.id} {key}", key, subject, status)

    def _remembered(self, step: Step) -> list[str]:
        cwd = self.context.get("cwd", "")
        if step.kind == "command" and step.status != "denied":
            return self._memory.by_command(step.text, cwd)
        return self._memory.among(step.paths[:200], cwd) if step.kind == "edit" else []

    def _command(self, step: Step) -> Iterator[Event]:
        parts = verdicts.segments(step.text)
        if run := verdicts.read(parts, step.status, step.output):
            runner = kept(run.runner, 120)
            failure = self._failure(step.output) if run.verdict == "failed" else ""
            yield self._event("test", step.id, runner, payloads.TestRun(runner, run.verdict, run.failed, failure))
        if "<private>" in step.text or "--private" in step.text.partition("cairn")[2]:
            self._turn["hushed"] = True  # the reply is likely to repeat what was noted privately
            if step.status != "denied" and "cairn" in step.text:
                yield self._private_mark(step)
        # A note's text must not be copied here, where neither --private nor a purge would reach it.
        if not parts or step.status == "denied" or any(_CALLS_CAIRN.match(part) for part in parts):
            return
        opens = any(part.startswith(("gh pr create", "glab mr create")) for part in parts)
        number = _PULL_REQUEST.search(step.output) if opens else None
        action = payloads.Action(
            outcome=step.status,
            output=self._failure(step.output) if step.status == "failed" and not run else "",
            committed=step.status != "failed" and any(re.match(r"git (-\S+ \S+ )*commit\b", part) for part in parts),
            pull_request=int(number[1]) if number else 0,
        )
        command = kept(verdicts.without_heredocs(step.text), _CHARACTERS["line"])
        yield self._event("act", step.id, f"ran {command}", action)

    def _private_mark(self, step: Step) -> Event:
        """It keeps the turn from the team even in a clone that does not have the note."""
        return self._event("act", f"{step.id} private", "wrote a private note")._replace(private=True)

    def _failure(self, output: str) -> str:
        return verdicts.tail(masking.clean(text.well_formed(output[-8000:])))

    def _task(self, record: str, key: str, subject: str, status: str | None) -> Iterator[Event]:
        tasks = self.books.setdefault("tasks", {})
        old_subject, old_status = tasks.get(key, ("", "open"))
        now = [kept(subject, 300) or old_subject, status or old_status]
        if now[0] and now != tasks.get(key) and not (old_status == "completed" and status == "removed"):
            tasks[key] = now
            yield self._event("task", record, now[0], payloads.TaskState(now[1], list(tasks).index(key) + 1))._replace(
                key=key
            )

    def _hold(self, step: Step, moment: int) -> None:
        """Whether prose is a thought or the reply depends on what comes next."""
        if said := kept(step.text, _CHARACTERS["reply"]):
            ending = masking.clean(text.well_formed(step.text))[-2000:] if said.endswith("…") else said
            self._turn["prose"] = {
                "id": step.id,
                "text": said,
                "time": moment,
                "setbacks": self.books.get("setbacks"),
                "continues": step.status == "continues",
                "question": intent.closing_question(ending),
            }

    def _thought(self) -> Iterator[Event]:
        if prose := self._turn.pop("prose", None):
            yield _dated_as(prose, self._event("think", prose["id"], text.clip(prose["text"], _CHARACTERS["think"])))

    def _reply(self) -> Iterator[Event]:
        prose = self._turn.get("prose")
        if prose and prose["continues"]:
            yield from self._thought()
        elif prose:
            del self._turn["prose"]
            is_first = self._turn.get("id") and not self._turn.get("replied")
            if not prose.get("taken") and (is_first or prose["text"] != self._turn.get("awaited")):
                yield self._reply_event(self._turn["id"] if is_first else prose["id"], prose)
            self._turn["replied"] = True

    def _reply_event(self, record: str, prose: HeldProse) -> Event:
        edited = self._turn.get("edited")
        # The team gets a summary only of the turns that say what the session was for or what it changed.
        is_telling = edited or self._turn.get("opens")
        summary = intent.summary(prose["text"]) if is_telling and not self._turn.get("hushed") else ""
        reply = self._event(
            "reply", record, prose["text"], payloads.Reply(bool(edited), summary, prose["question"] or "")
        )
        return _dated_as(prose, reply)

    def _in_project(self, paths: Sequence[str]) -> list[str]:
        """Paths from the top of the work tree. Others, such as the agent's own memory, are left out."""
        cwd = self.context.get("cwd", "")
        # A transcript from another machine names no worktree of ours; the highest directory it has been in stands in.
        if cwd and not (cwd + "/").startswith(self.books.get("top", "\0") + "/"):
            self.books["top"] = cwd
        tops = [*self._roots, *([self.books["top"]] if self.books.get("foreign") and cwd else [])]
        found = []
        for path in filter(None, paths):
            full = os.path.normpath(os.path.join(cwd, text.well_formed(path)))
            if top := next((top for top in tops if full.startswith(top + "/")), None):
                found.append(full[len(top) + 1 :])
        return [path for path in found[:200] if not path.startswith(".git/") and len(path) < 1024]

    def _notice_setback(self) -> None:
        """Count each time that the clock was put back, so that what came later in the transcript stays later."""
        if moment := self.context.get("time"):
            if moment < self.books.get("last time", 0) - _JITTER:
                self.books["setbacks"] = self.books.get("setbacks", 0) + 1
            self.books["last time"] = moment

    def _time(self) -> int:
        """Never the same twice, since a session's events are ordered by it."""
        moment: int = self.context.get("time") or clock.now()
        repeats = self.books.get("repeats", [0, 0])
        self.books["repeats"] = [moment, repeats[1] + 1 if repeats[0] == moment else 0]
        return int(moment + self.books["repeats"][1])

    def _event(self, kind: str, record: str, body: str, payload: tuple[Any, ...] | None = None) -> Event:
        session, branch = (self.context.get(name) for name in ("session", "branch"))
        event = Event(
            events.derived_id(self._agent, record, kind),
            kind,
            self._time(),
            body,
            author=self._author,
            agent=self._agent,
            session=session and label(session),
            branch=branch and label(branch),
            captured=True,
            data=records.dump(payload) if payload else {},
        )
        setbacks = self.books.get("setbacks")
        return event.with_payload(payloads.Marks(setbacks=setbacks)) if setbacks else event


def _dated_as(prose: HeldProse, event: Event) -> Event:
    dated = event._replace(time=prose["time"]).without("setbacks")
    setbacks = prose.get("setbacks")
    return dated.with_payload(payloads.Marks(setbacks=setbacks)) if setbacks else dated


def label(value: str) -> str:
    return text.well_formed(value).replace("\0", "")[:250]
