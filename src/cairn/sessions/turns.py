"""Follow a session's turns, and make events of what is said. What spans records is kept in the transcript's context."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, cast

from cairn.base import clock, masking, private_spans, records, text
from cairn.context import events, payloads, summaries
from cairn.context.events import Event
from cairn.hosts import fields
from cairn.hosts.contract import Context, Step
from cairn.sessions import intent, questions, replies, wrappers
from cairn.sessions.bookkeeping import Bookkeeping, HeldProse
from cairn.sessions.keeping import CHARACTERS, kept
from cairn.sessions.memory_writes import MemoryWrites
from cairn.sessions.tool_calls import ToolCalls

_LONGEST_GREETING = 12
# How much of a text's end is looked at: to know it again, and for its closing question.
_ECHO_CHARACTERS = 80
_ENDING_CHARACTERS = 2000
_MOST_OPTIONS = 10
# Records that are written together may be dated a little out of order.
_JITTER = 2 * clock.SECOND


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
        self._calls = ToolCalls(roots, context, self._event, memory or MemoryWrites(dict), opened)
        self._agent = agent
        self._author = author
        self.context = context
        self.books = cast("Bookkeeping", context)  # the same dictionary, for the keys that are cairn's own
        self._turn = self.books.setdefault("turn", {})
        self.sent_by_hooks: list[str] = []  # the ids that those records would have as requests

    def feed(self, step: Step) -> Iterator[Event]:
        if step.kind == "report":  # it is no part of the turn's own talk
            if said := kept(step.text, CHARACTERS["report"]):
                yield self._event("report", step.id, said)
            return
        if self.context.get("subagent"):
            if step.kind in ("observe", "edit", "command", "private_note", "show"):
                yield from self._calls.feed(step)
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
            tidy = summaries.tidied(private_spans.cut(step.text), self._calls.tops(self.context.get("cwd", "")))
            summary = kept(tidy, CHARACTERS["summary"])
            yield self._event("summary", step.id, summary, payloads.Summary(step.status))
        elif step.kind == "prose":
            yield from self._thought()
            self._hold(step, self._time())
        else:
            yield from self._thought()
            yield from self._calls.feed(step)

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
        asked = kept(wrappers.typed(step.text), CHARACTERS["request"])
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
            if said := kept(step.text, CHARACTERS["request"]):
                answer = _answer(kept(step.about, CHARACTERS["line"]), said, step.options)
                whole = f"{answer.question} → {said}\n{kept(step.output, CHARACTERS['request'])}".strip()
                yield self._event("request", step.id, whole, answer)._replace(key="answer")
            return
        # Only the prompt takes commands; the field for a reason does not.
        own = wrappers.typed(step.text) if step.status == "typed" else wrappers.unwrapped(step.text)
        if said := kept(own, CHARACTERS["request"]):
            refused = payloads.Request(refused=self._calls.refused(step))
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

    def _hold(self, step: Step, moment: int) -> None:
        """Whether prose is a thought or the reply depends on what comes next."""
        if said := kept(step.text, CHARACTERS["reply"]):
            continues = step.status == "continues"  # it will be a thought, which asks nothing
            self._turn["prose"] = {
                "id": step.id,
                "text": said,
                "time": moment,
                "setbacks": self.books.get("setbacks"),
                "continues": continues,
                "question": None if continues else _closing_question(step.text, said),
            }

    def _thought(self) -> Iterator[Event]:
        if prose := self._turn.pop("prose", None):
            yield _dated_as(prose, self._event("think", prose["id"], text.clip(prose["text"], CHARACTERS["think"])))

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
    if "setbacks" in event.data:
        event = event.without("setbacks")
    return _after_setbacks(event._replace(time=prose["time"]), prose.get("setbacks"))


def _closing_question(whole: str, said: str) -> str | None:
    """`said` is what is kept of it."""
    ending = masking.clean(text.well_formed(whole))[-_ENDING_CHARACTERS:] if said.endswith("…") else said
    return questions.closing_question(ending)


def _is_repeated_in(prose: HeldProse, reply: str) -> bool:
    ending = prose["text"][-_ECHO_CHARACTERS:].rstrip("…")
    return ending in kept(reply, 2 * CHARACTERS["reply"])


def _answer(question: str, said: str, options: Sequence[tuple[str, str]]) -> payloads.Request:
    """Where several options may be chosen, hosts join their labels with commas."""
    offered = {kept(label, CHARACTERS["label"]): meaning for label, meaning in options[:_MOST_OPTIONS]}
    chosen = [said] if said in offered else [label for label in offered if f", {label}, " in f", {said}, "]
    if len(", ".join(chosen)) != len(said):
        return payloads.Request(question=question, answer=said)
    meaning = kept("; ".join(filter(None, (offered[label] for label in chosen))), CHARACTERS["line"])
    passed_over = [label for label in offered if label not in chosen]
    return payloads.Request(question=question, answer=said, chosen=True, meaning=meaning, passed_over=passed_over)


@lru_cache(maxsize=64)
def label(name: str) -> str:
    """A session's or a branch's name, as an event can hold it."""
    return text.well_formed(name).replace("\0", "")[: CHARACTERS["label"]]
