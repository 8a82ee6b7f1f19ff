"""Turn a host's steps into events, one for each record. What spans records is kept in the transcript's context."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from cairn.base import clock, masking, patterns, private_spans, records, text
from cairn.context import events, payloads, summaries
from cairn.context.events import Event
from cairn.hosts import fields
from cairn.hosts.contract import Context, Step
from cairn.sessions import commit_message, intent, memory_reads, questions, replies, verdicts, wrappers
from cairn.sessions.bookkeeping import Bookkeeping, HeldProse
from cairn.sessions.memory_writes import MemoryWrites

_CHARACTERS = {
    "request": 8000,
    "reply": 8000,
    "report": 12_000,
    "think": 2000,
    "summary": 12_000,
    "plan": 8000,
    "message": 2000,
    "line": 500,
    "task": 300,
    "label": 250,
    "runner": 120,
}
# How far past a cut a secret is still seen whole.
_MASKING_MARGIN = 4000
_LONGEST_GREETING = 12
# How much of a text's end is looked at: to know it again, for its closing question, and for a failure's last lines.
_ECHO_CHARACTERS = 80
_ENDING_CHARACTERS = 2000
_OUTPUT_CHARACTERS = 8000
_MOST_PATHS = 200
_MOST_OPTIONS = 10
_PATH_CHARACTERS = 1024
# Records that are written together may be dated a little out of order.
_JITTER = 2 * clock.SECOND
_PULL_REQUEST = patterns.lazy(r"/(?:pull|merge_requests)/(?P<number>\d{1,9})\b")
_CALLS_CAIRN = patterns.lazy(
    r"(?:\S+ ){0,3}?(?:\S*/)?(?:git-)?cairn'? (?:-C \S+ )?(?:capture|forget|import|recall|resume|search|show|why)\b"
)


def kept(body: str, characters: int) -> str:
    """Masked before it is cut, so that a cut cannot leave half a secret unrecognised."""
    body = private_spans.cut(text.well_formed(body))[: characters + _MASKING_MARGIN]
    return text.clip(masking.clean(body).strip(), characters)


class Turns:
    def __init__(
        self,
        agent: str,
        author: str,
        roots: Sequence[str],
        context: Context,
        memory: MemoryWrites | None = None,
        opened: Callable[[list[str]], list[str]] = lambda _: [],
    ) -> None:
        """`opened` gives the memory files that `show` opens for some names."""
        self._opened = opened
        self._memory = memory or MemoryWrites(dict)
        self._agent = agent
        self._author = author
        self._roots = roots
        self.context = context
        self.books = cast("Bookkeeping", context)  # the same dictionary, for the keys that are cairn's own
        self._turn = self.books.setdefault("turn", {})
        self.sent_by_hooks: list[str] = []  # the ids that those records would have as requests

    def feed(self, step: Step) -> Iterator[Event]:
        if step.kind == "report":  # it is no part of the turn's own talk
            if said := kept(step.text, _CHARACTERS["report"]):
                yield self._event("report", step.id, said)
            return
        if self.context.get("subagent"):
            if step.kind in ("observe", "edit", "command", "private_note", "show"):
                yield from self._activity(step)
            return
        self._notice_setback()
        if step.kind == "request" and step.status and self._turn.get("id"):
            yield from self._steering(step)
        elif step.kind == "request":
            yield from self._request(step)
        elif step.kind in ("aside", "answer", "approval", "pull_request"):
            yield from self._interjection(step)
        elif step.kind == "turn_end" and step.status != "failed":
            if step.status == "hook":
                self.sent_by_hooks.append(events.derived_id(self._agent, step.id, "request"))
            yield from self._reply()
        elif step.kind == "summary":
            # Private spans go first, since tidying could take one end of one away.
            tidy = summaries.tidied(private_spans.cut(step.text), self._tops(self.context.get("cwd", "")))
            summary = kept(tidy, _CHARACTERS["summary"])
            yield self._event("summary", step.id, summary, payloads.Summary(step.status))
        else:
            yield from self._thought()
            yield from self._activity(step)

    def reply_from_hook(self, said: str, moment: int, turn: str) -> Iterator[Event]:
        """The host may ring before the reply is on disk. Keyed by its request, it is the same event either way."""
        if not self._turn.get("id") or self._turn.get("made_up"):
            self._turn.update({"id": turn, "time": moment, "replied": False, "made_up": True})
        if self._turn["time"] > moment:
            return
        if self._turn.get("replied"):
            # Another hook made the agent go on. What is dated after the ring may not be its last word.
            if (prose := self._turn.get("prose")) and prose["time"] <= moment:
                yield from self._reply()
            return
        if said.strip():
            prose = self._turn.get("prose")
            if prose and not _is_repeated_in(prose, said):
                yield from self._thought()
            if not self._turn.get("prose"):
                self._hold(Step("prose", self._turn["id"], said), max(moment, self._time()))
                if held := self._turn.get("prose"):  # none, if all of it was private
                    self._turn["awaited"] = held["text"]
        yield from self._reply()

    def at_rest(self) -> Iterator[Event]:
        """An older transcript does not mark a turn's end, so its last words are taken as the reply."""
        prose = self._turn.get("prose")
        if prose and not prose["continues"] and not prose.get("taken"):
            yield self._reply_event(prose["id"], prose)
            prose["taken"] = True

    def _request(self, step: Step) -> Iterator[Event]:
        asked = kept(wrappers.typed(step.text), _CHARACTERS["request"])
        if not asked:
            return
        yield from self._reply()
        is_follow_up = self.books.get("has_spoken", False)
        self.books["has_spoken"] = is_follow_up or len(asked) > _LONGEST_GREETING  # a greeting opens no conversation
        self._turn = {"id": step.id, "time": self._time()}
        self.books["turn"] = self._turn
        title = intent.plan_title(asked) if intent.is_plan(asked) else None
        # Only a session's first real request on each branch is its intent; the rest stay private.
        stated = self.books.setdefault("intents", [])
        branch = self.context.get("branch")
        goal = None
        if branch not in stated:
            goal = title or intent.of(asked, is_follow_up)
        if goal:
            stated.append(branch)
        self._turn["opens"] = bool(goal)
        request = payloads.Request(goal or "", headless=bool(self.context.get("headless")))
        yield self._event("request", step.id, asked, request)
        if title:
            yield self._event("plan", step.id, title, payloads.Intent(title))

    def _steering(self, step: Step) -> Iterator[Event]:
        """The turn goes on, but its reply takes its id from these words."""
        if words := list(self._words(step)):
            yield from self._reply()
            self._turn.setdefault("opened_by", self._turn["id"])
            self._turn.update({"id": step.id, "replied": False})
            yield from words

    def _interjection(self, step: Step) -> Iterator[Event]:
        """It opens no turn and ends no prose, so the events around it are the same as in a reading without it."""
        if step.kind == "approval":
            yield self._event("approval", step.id, "")._replace(key=events.derived_id(self._agent, step.id, "plan"))
        elif step.kind == "pull_request" and step.key:
            linked = payloads.Action(pull_request=int(step.key))
            yield self._event("act", step.id, f"opened pull request #{step.key}", linked)
        else:
            yield from self._words(step)

    def _words(self, step: Step) -> Iterator[Event]:
        """Of the person's, inside a turn."""
        if "answer" in (step.kind, step.status):
            # No host wraps an answer, and one such as "/status" is no command.
            if said := kept(step.text, _CHARACTERS["request"]):
                answer = _answer(kept(step.about, _CHARACTERS["line"]), said, step.options)
                whole = f"{answer.question} → {said}\n{kept(step.output, _CHARACTERS['request'])}".strip()
                yield self._event("request", step.id, whole, answer)._replace(key="answer")
            return
        # Only the prompt takes commands; the field for a reason does not.
        own = wrappers.typed(step.text) if step.status == "typed" else wrappers.unwrapped(step.text)
        if said := kept(own, _CHARACTERS["request"]):
            refused = payloads.Request(refused=self._refused(step))
            yield self._event("request", self._record_of(step, said), said, refused)._replace(key=step.status)

    def _record_of(self, step: Step, said: str) -> str:
        """Several records may tell of one typed message, and a fork keeps only some. So its turn and words name it."""
        if step.kind != "aside" or step.status != "typed":
            return step.id
        name = f"typed {self._turn.get('id') or self.context.get('session')} {said}"
        # The same words may be typed again. Each kind of record counts them by itself, so that the kinds agree.
        told = self._turn.setdefault("typed", {}).setdefault(fields.digest(f"{step.key} {name}"), [])
        record = fields.digest(step.id)
        if record not in told:
            told.append(record)
        repeats = told.index(record)
        return f"{repeats} {name}" if repeats else name

    def _refused(self, step: Step) -> str:
        """No more of the call than would have been kept had it run."""
        if step.paths:
            is_memory = self._memory.among(step.paths[:_MOST_PATHS], self.context.get("cwd", ""))
            return "" if is_memory else ", ".join(self._in_project(step.paths))
        return "" if _calls_cairn(verdicts.segments(step.about)) else _command_line(step.about)

    def _activity(self, step: Step) -> Iterator[Event]:
        if remembered := self._remembered(step):
            mark = self._event("act", f"{step.id} memory", "wrote to memory", payloads.Action(memory=remembered))
            yield mark._replace(private=True)
        if shown := self._shown(step):
            mark = self._event("act", f"{step.id} shown", "opened memory", payloads.Action(memory=shown))
            yield mark._replace(private=True)
        match step.kind:
            case "prose":
                self._hold(step, self._time())
            case "observe" if step.text:
                yield self._event("observe", step.id, kept(step.text, _CHARACTERS["line"]))
            case "observe" | "edit":
                yield from self._touched(step, in_memory=bool(remembered))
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
                yield from self._task_list(step)

    def _touched(self, step: Step, in_memory: bool) -> Iterator[Event]:
        paths = self._in_project(step.paths)
        if not paths:
            return
        is_edit = step.kind == "edit"
        self._turn["edited"] = self._turn.get("edited") or is_edit
        kind, verb = ("act", "edited") if is_edit else ("observe", "read")
        event = self._event(kind, step.id, f"{verb} {', '.join(paths)}", payloads.Action(in_memory=in_memory))
        yield event._replace(files=dict.fromkeys(paths))

    def _remembered(self, step: Step) -> list[str]:
        cwd = self.context.get("cwd", "")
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
            runner = kept(run.runner, _CHARACTERS["runner"])
            failure = _failure(step.output) if run.verdict == "failed" else ""
            directory = self._directory_after(verdicts.moves(parts))
            result = payloads.TestRun(runner, run.verdict, run.failed, failure, directory)
            yield self._event("test", step.id, runner, result)
        _, _, after_cairn = step.text.partition("cairn")
        if "<private>" in step.text or "--private" in after_cairn:
            self._turn["hushed"] = True  # the reply is likely to repeat what was noted privately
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
            action = action._replace(message=kept(commit_message.given_in(step.text), _CHARACTERS["message"]))
        yield self._event("act", step.id, f"ran {_command_line(step.text)}", action)

    def _directory_after(self, moves: Sequence[str]) -> str:
        """From the top of the work tree. A host may report the directory that the command left its shell in."""
        cwd = self.context.get("cwd", "")
        way = os.path.normpath(os.path.join("", *moves))
        reached = cwd if cwd.endswith(f"/{way}") else os.path.normpath(os.path.join(cwd, way))
        inside = self._in_project([reached])
        return kept(inside[0], _CHARACTERS["label"]) if inside else ""

    def _private_mark(self, step: Step) -> Event:
        """It keeps the turn from the team even in a clone that does not have the note."""
        return self._event("act", f"{step.id} private", "wrote a private note")._replace(private=True)

    def _task_list(self, step: Step) -> Iterator[Event]:
        listed = {task_key(subject): (subject, status) for subject, status in step.tasks}
        gone = {key: ("", "removed") for key in self.books.get("tasks", {}) if key not in listed}
        for key, (subject, status) in (listed | gone).items():
            yield from self._task(f"{step.id} {key}", key, subject, status)

    def _task(self, record: str, key: str, subject: str, status: str | None) -> Iterator[Event]:
        tasks = self.books.setdefault("tasks", {})
        old_subject, old_status = tasks.get(key, ["", "open"])
        subject = kept(subject, _CHARACTERS["task"]) or old_subject
        status = status or old_status
        is_tidied_away = old_status == "completed" and status == "removed"
        if not subject or is_tidied_away or tasks.get(key) == [subject, status]:
            return
        tasks[key] = [subject, status]
        position = list(tasks).index(key) + 1
        yield self._event("task", record, subject, payloads.TaskState(status, position))._replace(key=key)

    def _hold(self, step: Step, moment: int) -> None:
        """Whether prose is a thought or the reply depends on what comes next."""
        if said := kept(step.text, _CHARACTERS["reply"]):
            ending = masking.clean(text.well_formed(step.text))[-_ENDING_CHARACTERS:] if said.endswith("…") else said
            self._turn["prose"] = {
                "id": step.id,
                "text": said,
                "time": moment,
                "setbacks": self.books.get("setbacks"),
                "continues": step.status == "continues",
                "question": questions.closing_question(ending),
            }

    def _thought(self) -> Iterator[Event]:
        if prose := self._turn.pop("prose", None):
            yield _dated_as(prose, self._event("think", prose["id"], text.clip(prose["text"], _CHARACTERS["think"])))

    def _reply(self) -> Iterator[Event]:
        prose = self._turn.get("prose")
        if not prose:
            return
        if prose["continues"]:
            yield from self._thought()
            return
        del self._turn["prose"]
        is_first = self._turn.get("id") and not self._turn.get("replied")
        if not prose.get("taken"):
            if is_first:
                yield self._reply_event(self._turn["id"], prose)
            elif prose["text"] != self._turn.get("awaited"):
                yield self._reply_event(prose["id"], prose)
        self._turn["replied"] = True

    def _reply_event(self, record: str, prose: HeldProse) -> Event:
        edited = self._turn.get("edited")
        # The team gets a summary only of the turns that say what the session was for or what it changed.
        is_telling = edited or self._turn.get("opens")
        summary = replies.summary(prose["text"]) if is_telling and not self._turn.get("hushed") else ""
        reply = self._event(
            "reply", record, prose["text"], payloads.Reply(bool(edited), summary, prose["question"] or "")
        )
        return _dated_as(prose, reply)

    def _in_project(self, paths: Sequence[str]) -> list[str]:
        """Paths from the top of the work tree. Others, such as the agent's own memory, are left out."""
        cwd = self.context.get("cwd", "")
        tops = self._tops(cwd)
        inside = []
        for path in filter(None, paths):
            full = os.path.normpath(os.path.join(cwd, text.well_formed(path)))
            for top in tops:
                if full.startswith(top + "/"):
                    inside.append(full.removeprefix(top + "/"))
                    break
        return [path for path in inside[:_MOST_PATHS] if not path.startswith(".git/") and len(path) < _PATH_CHARACTERS]

    def _tops(self, cwd: str) -> Sequence[str]:
        """A transcript from another machine names no worktree of ours; its highest directory so far stands in."""
        if not cwd:
            return self._roots
        top = self.books.get("top")
        if top is None or not (cwd + "/").startswith(top + "/"):
            self.books["top"] = cwd
        return [*self._roots, self.books["top"]] if self.books.get("foreign") else self._roots

    def _notice_setback(self) -> None:
        """Count each time that the clock was put back, so that what came later in the transcript stays later."""
        if moment := self.context.get("time"):
            if moment < self.books.get("last time", 0) - _JITTER:
                self.books["setbacks"] = self.books.get("setbacks", 0) + 1
            self.books["last time"] = moment

    def _time(self) -> int:
        """Never the same twice, since a session's events are ordered by it."""
        moment: int = self.context.get("time") or clock.now()
        latest, repeats = self.books.get("repeats", (0, 0))
        repeats = repeats + 1 if latest == moment else 0
        self.books["repeats"] = [moment, repeats]
        return moment + repeats

    def _event(self, kind: str, record: str, body: str, payload: tuple[Any, ...] | None = None) -> Event:
        session = self.context.get("session")
        branch = self.context.get("branch")
        event = Event(
            events.derived_id(self._agent, record, kind),
            kind,
            self._time(),
            body,
            author=self._author,
            agent=self._agent,
            session=None if session is None else label(session),
            branch=None if branch is None else label(branch),
            captured=True,
            data=records.dump(payload) if payload else {},
        )
        return _after_setbacks(event, self.books.get("setbacks"))


def _after_setbacks(event: Event, setbacks: int | None) -> Event:
    return event.with_payload(payloads.Marks(setbacks=setbacks)) if setbacks else event


def _dated_as(prose: HeldProse, event: Event) -> Event:
    return _after_setbacks(event._replace(time=prose["time"]).without("setbacks"), prose.get("setbacks"))


def _is_repeated_in(prose: HeldProse, reply: str) -> bool:
    ending = prose["text"][-_ECHO_CHARACTERS:].rstrip("…")
    return ending in kept(reply, 2 * _CHARACTERS["reply"])


def _answer(question: str, said: str, options: Sequence[tuple[str, str]]) -> payloads.Request:
    """Where several options may be chosen, hosts join their labels with commas."""
    offered = {kept(label, _CHARACTERS["label"]): meaning for label, meaning in options[:_MOST_OPTIONS]}
    chosen = [said] if said in offered else [label for label in offered if f", {label}, " in f", {said}, "]
    if len(", ".join(chosen)) != len(said):
        return payloads.Request(question=question, answer=said)
    meaning = kept("; ".join(filter(None, (offered[label] for label in chosen))), _CHARACTERS["line"])
    passed_over = [label for label in offered if label not in chosen]
    return payloads.Request(question=question, answer=said, chosen=True, meaning=meaning, passed_over=passed_over)


def _calls_cairn(parts: list[str]) -> bool:
    """A note's text must not be copied to where neither --private nor a purge would reach it."""
    return any(_CALLS_CAIRN.match(part) for part in parts)


def _command_line(command: str) -> str:
    return kept(verdicts.without_heredocs(command), _CHARACTERS["line"])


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


def label(name: str) -> str:
    """A session's or a branch's name, as an event can hold it."""
    return text.well_formed(name).replace("\0", "")[: _CHARACTERS["label"]]
