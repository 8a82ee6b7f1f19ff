"""Read a transcript from where the last reading stopped, a chunk at a time."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from cairn import hosts
from cairn.base import clock, text
from cairn.clone.installed_hooks import InstalledHooks
from cairn.clone.rings import Ring
from cairn.context import events
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.git import worktree
from cairn.hosts import undated
from cairn.hosts.contract import SPOKEN_KEYS, Context, Step
from cairn.sessions import (
    additions,
    bookmarks,
    contents,
    identifying,
    jsonl,
    memory_reads,
    misread,
    private_times,
    pull_requests,
    unhooked,
    unrecorded,
    wrappers,
)
from cairn.sessions.bookmarks import Bookmark
from cairn.sessions.jsonl import Tally
from cairn.sessions.memory_writes import MemoryWrites
from cairn.sessions.turns import Turns
from cairn.sessions.unhooked import Exclusion, Mark
from cairn.workspace import Workspace

_CHUNK_BYTES = 8 * 1024 * 1024
# A host may date a request a little before it calls the hook.
_RING_DELAY = clock.MINUTE


class Transcript:
    """One file and what is known of it. Use it under the clone's lock."""

    def __init__(
        self,
        workspace: Workspace,
        agent: str,
        path: Path,
        defaults: Context | None = None,
        parent: Context | None = None,
    ) -> None:
        """For a subagent's file, `parent` is the context of its session's own transcript."""
        self._parent = parent
        self._workspace = workspace
        self._host = hosts.host(agent)
        self._defaults = defaults or {}
        self.agent = agent
        self.path = path
        # Until an agent has been set up, everything counts.
        self._marks = unhooked.Marks(workspace, agent, path) if unhooked.Setups(workspace).knows(agent) else None
        self._screen = unrecorded.Screen(workspace, agent, path, parent)
        self._withdrawals = additions.Withdrawals(workspace)
        self._start(bookmarks.read(workspace.repo, path))

    def _start(self, saved: Bookmark | None = None) -> None:
        """From a bookmark, or from the beginning."""
        saved = saved or Bookmark(str(self.path), self.agent, context=dict(self._defaults))
        self._saved = saved
        self._is_current = saved.is_current
        self._fingerprint = saved.fingerprint
        self.tally = Tally(saved.offset, saved.understood, saved.since_understood, saved.broken, saved.too_long)
        repo = self._workspace.repo
        roots = [str(root) for root in worktree.roots(repo)]
        self.turns = Turns(self.agent, repo.author, roots, saved.context, MemoryWrites(self._memories), self._opened)

    def _opened(self, names: list[str]) -> list[str]:
        return memory_reads.opened(self._workspace.memories(), names)

    def _memories(self) -> dict[str, Path]:
        return {memory.agent: memory.place.directory for memory in self._workspace.memories() if memory.place}

    def release(self) -> None:
        """A person has asked for this transcript, so what it says from a time without hooks is taken in too."""
        self._notice_rewriting()
        if self._marks:
            self._marks.take_up_to(self._size())
        if unhooked.has_left_out(self.turns.context):
            self._start()

    def hear(self, rings: list[Ring]) -> None:
        """The session's hooks rang, so it counts from the turn of the first ring until `stop_hearing`."""
        if self._marks is None:
            return
        # A start can wait long in the spool, and so says nothing of what has come since.
        only_started = all(ring.event == "start" for ring in rings)
        if only_started and not unhooked.hooks_would_run(self._workspace, self.agent):
            return
        self._notice_rewriting()
        exclusion = self._exclusion()
        self._marks.notice(exclusion)
        if self._marks.is_open:
            opening = self._marks.last
        else:
            opening = self._first_heard(rings[0], self._marks.last.offset)
            if opening.offset < self.tally.offset and unhooked.has_left_out(self.turns.context):
                self._start()  # it was read before the ring came
        self._marks.hear(self._size(), opening, exclusion)

    def _exclusion(self) -> Exclusion:
        """None stops the hooks that the user has set up in this clone."""
        if self.agent in InstalledHooks(self._workspace).names():
            return Exclusion()
        return identifying.exclusion_of(self._workspace, self.agent, self.path)

    def stop_hearing(self) -> None:
        if self._marks and self._marks.is_open:
            self._marks.add(Mark(self._size(), unhooked.UNHEARD))

    def _first_heard(self, ring: Ring, start: int) -> Mark:
        """Where the turn begins that a ring belongs to. The two were dated by one clock, at about one time."""
        if not contents.exists(self.path):
            return Mark(0, unhooked.TAKEN, ring.time - _RING_DELAY)
        if self._host.is_undated:
            return self._last_turn(ring, start)
        tally = Tally(offset=start)
        context: Context = {}
        ends_a_turn = ring.event in ("stop", "failure")
        turn_start = None
        record_start = start
        with contents.opened(self.path) as file:
            file.seek(start)
            for record in jsonl.records(file, tally):
                steps = _spoken(self._host.read(record, context) or [])
                moment = context.get("time") or ring.time
                is_earlier = not ring.time <= moment <= clock.horizon()
                if _opens_a_turn(steps, context):
                    is_its_own = ends_a_turn or abs(ring.time - moment) < _RING_DELAY
                    if is_earlier:
                        turn_start = record_start if is_its_own else None
                    elif turn_start is None:
                        turn_start = record_start
                elif steps and is_earlier and not ends_a_turn:
                    turn_start = None  # that request had been answered by then
                record_start = tally.offset
        if turn_start is None:
            return Mark(record_start, unhooked.TAKEN, ring.time - _RING_DELAY)
        return Mark(turn_start, unhooked.TAKEN)

    def _last_turn(self, ring: Ring, start: int) -> Mark:
        """With no times to go by, only the file's last turn can be the ring's."""
        tally = Tally()
        turn_start = None
        record_start = 0
        with open(self.path, "rb") as file:
            for record in jsonl.records(file, tally):
                if _opens_a_turn(self._host.read(record, {}) or [], {}) and tally.offset > start:
                    turn_start = record_start
                record_start = tally.offset
            is_its_own = ring.event in ("stop", "failure") or _written(file) >= ring.time
            if turn_start is None or not is_its_own:
                turn_start = jsonl.lasting_size(file, self._host.trailer)
        return Mark(turn_start, unhooked.TAKEN)

    def at_rest(self) -> list[Event]:
        """The last reply, of a transcript that does not mark a turn's end and is not expected to grow."""
        if self.turns.context.get("marks ends"):
            return []
        # The host may yet convert a document and go on, so its reply gets the id that it would then have.
        turn = self.turns.books["turn"]
        reply = events.derived_id(self.agent, turn.get("id", ""), "reply")
        is_known = not turn.get("replied") and bool(self._workspace.log.ranks([reply]))
        if is_known or contents.is_converted(self.path):
            return list(self.turns.feed(Step("turn_end", "")))
        return list(self.turns.at_rest())

    def _size(self) -> int:
        try:
            return contents.size(self.path)
        except (OSError, ValueError):
            return 0

    def has_begun(self) -> bool:
        """Whether anything was read from the file. Cursor's may hold nothing but the ends of turns."""
        return undated.IN_FILE in self.turns.context if self._host.is_undated else bool(self.tally.offset)

    def _notice_rewriting(self) -> None:
        if not self.tally.offset or not contents.exists(self.path):
            return
        with contents.opened(self.path) as file:
            if self._fingerprint != jsonl.fingerprint(file, self.tally.offset):
                self._start()  # truncated or replaced; ids keep a second reading from adding anything twice
                if self._marks:
                    self._marks.start_over(self._size())

    def read_chunk(self) -> tuple[list[Event], bool]:
        """The events of the next chunk, and whether there is more."""
        self._notice_rewriting()
        self._notice_silence()
        new: list[Event] = []
        more = False
        tally = self.tally
        start = tally.offset
        with contents.opened(self.path) as file:
            if self._host.is_undated:
                self.turns.context[undated.WRITTEN] = _written(file)
            file.seek(start)
            before_trailer = None
            record_start = start
            for record in jsonl.records(file, tally):
                new += self._take_last_read(record)
                is_trailer = self._host.trailer is not None and record.get("type") == self._host.trailer
                before_trailer = record_start if is_trailer else None
                record_start = tally.offset
                if tally.offset - start > _CHUNK_BYTES:
                    more = True
                    break
            if before_trailer is not None and not more:
                tally.offset = before_trailer  # the next turn will be written in its place
            self._fingerprint = jsonl.fingerprint(file, tally.offset)
        return new, more

    def replay(self, end: int) -> Iterator[Event]:
        """The events of the file up to an offset, read afresh. It writes nothing, and so needs no lock."""
        with contents.opened(self.path) as file:
            if self.tally.offset and self._fingerprint != jsonl.fingerprint(file, self.tally.offset):
                return  # rewritten, so which parts of it count is no longer known
            self._start()
            for record in jsonl.records(file, self.tally):
                if self.tally.offset > end:
                    return
                yield from self._take_last_read(record)

    def _take_last_read(self, record: dict[str, Any]) -> list[Event]:
        # Not its very last byte: the file may have been measured before the newline was written.
        return self.take(record, self.tally.offset - 2)

    def _notice_silence(self) -> None:
        """The hooks may have been deleted or switched off, or the folder excluded, while the session was open."""
        if self._marks is None or not self._marks.has_grown_unheard(self._size()):
            return
        if not unhooked.hooks_would_run(self._workspace, self.agent):
            self._marks.close()
        self._marks.notice(self._exclusion())

    def take(self, record: dict[str, Any], offset: int | None = None) -> list[Event]:
        """`offset` is a place within the record. One that came with a ring has none, and always counts."""
        steps = self._host.read(record, self.turns.context)
        if steps is None:
            self.tally.since_understood += 1
            return []
        self.tally.understood += 1
        self.tally.since_understood = 0
        steps = _spoken(steps)
        in_gap = bool(steps) and offset is not None and self._is_in_gap(steps, offset)
        return self.feed(steps, in_gap, offset)

    def feed(self, steps: list[Step], in_gap: bool = False, offset: int | None = None) -> list[Event]:
        context = self.turns.context
        if not steps and self._parent is None:
            return []  # as for most tools' results
        in_gap |= self._screen.leaves_out(steps, context, offset)
        steps = self._screen.without_retellings(steps, context, is_from_ring=offset is None)
        if unrecorded.is_leaving_out(context) and _opens_a_turn(steps, context):
            if any(step.kind == "request" and step.status for step in steps):
                in_gap = True  # it only steers the turn that is left out
            for key in SPOKEN_KEYS:  # they are from that turn
                context.pop(key, None)
        if not context.get("turn") and _opens_a_turn(steps, context):
            self._follow_earlier_file()
        if self._parent is not None and unhooked.has_left_out(context) and not unrecorded.has_left_out(context):
            self.turns.books["unhooked"]["turn"] = in_gap  # a subagent has no turns of its own
        new: list[Event] = []
        for step in unhooked.passing(steps, context, in_gap):
            new += self.turns.feed(step)
        return self._without_withdrawn(new) if new else new

    def _without_withdrawn(self, new: list[Event]) -> list[Event]:
        for event in new:
            if event.kind == "request" and not event.within:
                self._withdrawals.note_turn(event, self.turns.books)
        return [event for event in new if not (additions.is_one(event) and self._turn_is_withdrawn(event))]

    def _turn_is_withdrawn(self, event: Event) -> bool:
        if self._parent is not None:
            return additions.is_in_withdrawn_turn(event, self._parent)
        turn = self.turns.books["turn"]
        records = filter(None, (turn.get("id"), turn.get("opened_by")))
        requests = (events.derived_id(self.agent, record, "request") for record in records)
        return any(map(self._withdrawals.has, requests))

    def _follow_earlier_file(self) -> None:
        """A session may go on in a new file after its clock was corrected."""
        context = self.turns.context
        session = text.well_formed(context.get("session") or "")
        if session and not clock.is_ahead(context.get("time") or 0):
            ahead = self._workspace.log.latest(Query(("request",), session=session, since=clock.horizon()))
            if ahead:
                self.turns.books["setbacks"] = ahead.marks.setbacks + 1

    def _is_in_gap(self, steps: list[Step], offset: int) -> bool:
        if self._marks is None:
            return False
        context = self.turns.context
        books = self.turns.books
        mark = self._marks.at(offset)
        moment = context.get("time") or 0
        if mark.state == unhooked.REMOVED:
            return True
        if self._parent is not None:
            return mark.state != unhooked.TAKEN and unhooked.was_leaving_out(self._parent, moment)
        opens_a_turn = _opens_a_turn(steps, context)
        if not opens_a_turn and books.get("turn"):
            return False  # it goes with its turn
        if mark.state == unhooked.TAKEN and (moment >= mark.since or books.get("heard from") == mark.offset):
            books["heard from"] = mark.offset
            return False
        # A fork repeats the turns of the session that it came from.
        asked = [events.derived_id(self.agent, step.id, "request") for step in steps if step.kind == "request"]
        return not (opens_a_turn and self._workspace.log.get(asked))

    def save(self, new: list[Event]) -> int:
        """The events first: a crash in between repeats work, and loses none."""
        if self._screen.is_session_off(self.turns.context):
            new = []  # such as its end, or a reply that was waiting
        asked = [event.time for event in new if event.kind == "request"]
        if asked:
            self._workspace.log.record(private_times.stand_ins(self._workspace, min(asked)))
        new = misread.without_stored_replies(self._workspace.log, new)
        added = len(self._workspace.log.record(pull_requests.told_once(self._workspace.log, new)))
        bookmarks.write(self._workspace.repo, self.path, self._bookmark())
        return added

    def _bookmark(self) -> Bookmark:
        bookmark = self._saved._replace(
            offset=self.tally.offset,
            understood=self.tally.understood,
            since_understood=self.tally.since_understood,
            broken=self.tally.broken,
            too_long=self.tally.too_long,
            context=events.cleaned_value(self._screen.for_bookmark(self.turns.context, self.tally.offset)),
            fingerprint=self._fingerprint,
        )
        return bookmark.made_current() if self._is_current else bookmark


def _written(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_mtime_ns // 1000


def _spoken(steps: list[Step]) -> list[Step]:
    """Without the requests that are only the host's own text, which open no turn."""
    return [step for step in steps if step.kind != "request" or wrappers.typed(step.text)]


def _opens_a_turn(steps: list[Step], context: Context) -> bool:
    return not context.get("subagent") and any(step.kind == "request" for step in steps)
