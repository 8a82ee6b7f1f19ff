"""Read a transcript from where the last reading stopped, a chunk at a time."""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from cairn import hosts
from cairn.base import clock, limits, text
from cairn.base.errors import CairnError, NotARepositoryError
from cairn.base.statefile import StateFile, Untyped
from cairn.context import events
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.git import worktree
from cairn.git.locate import locate
from cairn.hosts.contract import Context, Step
from cairn.sessions import intent, private_times, unhooked
from cairn.sessions.memory_writes import MemoryWrites
from cairn.sessions.turns import Turns
from cairn.sessions.unhooked import Mark
from cairn.workspace import Workspace

_CHUNK_BYTES = 8 * 1024 * 1024
_FINGERPRINT_BYTES = 256
_OPENING_RECORDS = 500
# A host may date a request a little before it calls the hook.
_RING_DELAY = clock.MINUTE
_COMPRESSED_OPENINGS = (b"\x28\xb5\x2f\xfd", b"\x1f\x8b", b"\xfd7zXZ\0", b"BZh")
_COUNTS = ("offset", "understood", "since_understood", "broken", "too_long")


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
        name = hashlib.sha256(os.fsencode(path)).hexdigest()[:24]
        self._file = StateFile(workspace.repo.state_dir / "transcripts" / f"{name}.json", Untyped)
        saved = self._file.read()
        self._start(saved if saved.pop("check", None) == _checksum(saved) else {})

    def _start(self, state: dict[str, Any]) -> None:
        self.state = {"path": str(self.path), "agent": self.agent, **dict.fromkeys(_COUNTS, 0), **state}
        context = self.state.setdefault("context", dict(self._defaults))
        roots = [str(root) for root in worktree.roots(self._workspace.repo)]
        self.turns = Turns(self.agent, self._workspace.repo.author, roots, context, MemoryWrites(self._memories))

    def _memories(self) -> dict[str, Path]:
        return {memory.agent: memory.place.directory for memory in self._workspace.memories() if memory.place}

    def release(self) -> None:
        """A person has asked for this transcript, so what it says from a time without hooks is taken in too."""
        self._notice_rewriting()
        if self._marks:
            self._marks.take_up_to(self._size())
        if unhooked.has_left_out(self.turns.context):
            self._start({})

    def hear(self, rings: list[dict[str, Any]]) -> None:
        """The session's hooks rang, so it counts from the turn of the first ring until `stop_hearing`."""
        if self._marks is None:
            return
        # A start can wait long in the spool, and so says nothing of what has come since.
        only_started = all(ring.get("event") == "start" for ring in rings)
        if only_started and not unhooked.hooks_would_run(self._workspace, self.agent):
            return
        self._notice_rewriting()
        opening = self._marks.last if self._marks.is_open else self._first_heard(rings[0], self._marks.last.offset)
        if (
            not self._marks.is_open
            and opening.offset < self.state["offset"]
            and unhooked.has_left_out(self.turns.context)
        ):
            self._start({})  # it was read before the ring came
        self._marks.hear(self._size(), opening)

    def stop_hearing(self) -> None:
        if self._marks and self._marks.is_open:
            self._marks.add(Mark(self._size(), unhooked.UNHEARD))

    def _first_heard(self, ring: dict[str, Any], start: int) -> Mark:
        """Where the turn begins that a ring belongs to. The two were dated by one clock, at about one time."""
        if not os.path.isfile(self.path):
            return Mark(0, unhooked.TAKEN, ring["time"] - _RING_DELAY)
        counts = dict.fromkeys(_COUNTS, 0) | {"offset": start}
        context: Context = {}
        ends_a_turn = ring.get("event") in ("stop", "failure")
        first, offset = None, start
        with open(self.path, "rb") as file:
            file.seek(start)
            for record in _records(file, counts):
                steps = _spoken(self._host.read(record, context) or [])
                moment = context.get("time") or ring["time"]
                is_earlier = not ring["time"] <= moment <= clock.horizon()
                if _opens_a_turn(steps, context):
                    is_its_own = ends_a_turn or abs(ring["time"] - moment) < _RING_DELAY
                    if is_earlier:
                        first = offset if is_its_own else None
                    elif first is None:
                        first = offset
                elif steps and is_earlier and not ends_a_turn:
                    first = None  # that request had been answered by then
                offset = counts["offset"]
        if first is None:
            return Mark(offset, unhooked.TAKEN, ring["time"] - _RING_DELAY)
        return Mark(first, unhooked.TAKEN)

    def _size(self) -> int:
        try:
            return self.path.stat().st_size
        except (OSError, ValueError):
            return 0

    def _notice_rewriting(self) -> None:
        if not self.state["offset"] or not os.path.isfile(self.path):
            return
        with open(self.path, "rb") as file:
            if self.state.get("fingerprint") != _fingerprint(file, self.state["offset"]):
                self._start({})  # truncated or replaced; ids keep a second reading from adding anything twice
                if self._marks:
                    self._marks.start_over(self._size())

    def read_chunk(self) -> tuple[list[Event], bool]:
        """The events of the next chunk, and whether there is more."""
        found: list[Event] = []
        self._notice_rewriting()
        is_silent = self._marks and self._marks.has_grown_unheard(self._size())
        if self._marks and is_silent and not unhooked.hooks_would_run(self._workspace, self.agent):
            self._marks.close()
        with open(self.path, "rb") as file:
            file.seek(start := self.state["offset"])
            more = False
            for record in _records(file, self.state):
                # Not its very last byte: the file may have been measured before the newline was written.
                found += self.take(record, self.state["offset"] - 2)
                if more := self.state["offset"] - start > _CHUNK_BYTES:
                    break
            self.state["fingerprint"] = _fingerprint(file, self.state["offset"])
        return found, more

    def take(self, record: dict[str, Any], offset: int | None = None) -> list[Event]:
        """`offset` is a place within the record. One that came with a ring has none, and always counts."""
        steps = self._host.read(record, self.turns.context)
        if steps is None:
            self.state["since_understood"] += 1
            return []
        self.state["understood"] += 1
        self.state["since_understood"] = 0
        steps = _spoken(steps)
        return self.feed(steps, bool(steps) and offset is not None and self._is_in_gap(steps, offset))

    def feed(self, steps: list[Step], in_gap: bool = False) -> list[Event]:
        context = self.turns.context
        if not context.get("turn") and _opens_a_turn(steps, context):
            self._follow_earlier_file()
        if self._parent is not None and unhooked.has_left_out(context):
            context["unhooked"]["turn"] = in_gap  # a subagent has no turns of its own
        return [event for step in unhooked.passing(steps, context, in_gap) for event in self.turns.feed(step)]

    def _follow_earlier_file(self) -> None:
        """A session may go on in a new file after its clock was corrected."""
        context = self.turns.context
        session = text.well_formed(context.get("session") or "")
        if session and not clock.is_ahead(context.get("time") or 0):
            ahead = self._workspace.log.latest(Query(("request",), session=session, since=clock.horizon()))
            if ahead:
                context["setbacks"] = ahead.marks.setbacks + 1

    def _is_in_gap(self, steps: list[Step], offset: int) -> bool:
        if self._marks is None:
            return False
        context, mark = self.turns.context, self._marks.at(offset)
        moment = context.get("time") or 0
        if mark.state == unhooked.REMOVED:
            return True
        if self._parent is not None:
            return mark.state != unhooked.TAKEN and unhooked.was_leaving_out(self._parent, moment)
        opens_a_turn = _opens_a_turn(steps, context)
        if not opens_a_turn and context.get("turn"):
            return False  # it goes with its turn
        if mark.state == unhooked.TAKEN and (moment >= mark.since or context.get("heard from") == mark.offset):
            context["heard from"] = mark.offset
            return False
        # A fork repeats the turns of the session that it came from.
        asked = [events.derived_id(self.agent, step.id, "request") for step in steps if step.kind == "request"]
        return not (opens_a_turn and self._workspace.log.get(asked))

    def save(self, found: list[Event]) -> int:
        """The events first: a crash in between repeats work, and loses none."""
        asked = [event.time for event in found if event.kind == "request"]
        if asked:
            self._workspace.log.record(private_times.stand_ins(self._workspace, min(asked)))
        added = len(self._workspace.log.record(found))
        state = {**self.state, "context": events.cleaned_value(self.state["context"])}
        self._file.write({**state, "check": _checksum(state)})
        return added


def _spoken(steps: list[Step]) -> list[Step]:
    """Without the requests that are only the host's own text, which open no turn."""
    return [step for step in steps if step.kind != "request" or intent.request(step.text)]


def _opens_a_turn(steps: list[Step], context: Context) -> bool:
    return not context.get("subagent") and any(step.kind == "request" for step in steps)


def _checksum(state: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:16]


def _fingerprint(file: IO[bytes], offset: int) -> str:
    """Of the first bytes and the last ones read, which tells a file that only grew from one that was rewritten."""
    size = min(offset, _FINGERPRINT_BYTES)
    return hashlib.sha256(b"".join(os.pread(file.fileno(), size, at) for at in (0, offset - size))).hexdigest()[:16]


def _records(file: IO[bytes], state: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each whole JSON object, moving the offset past it. A half-written last line is left for next time."""
    while line := file.readline(limits.TRANSCRIPT_LINE_BYTES + 1):
        if len(line) > limits.TRANSCRIPT_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = file.readline(1024 * 1024)
            if line:
                state["offset"] = file.tell()
                state["too_long"] += 1
            continue
        try:
            record = json.loads(line.removeprefix(codecs.BOM_UTF8).decode(errors="replace"))
        except (ValueError, RecursionError):
            if not line.endswith(b"\n"):
                return
            record = None
        state["offset"] += len(line)
        if isinstance(record, dict):
            yield record
        elif line.strip():
            state["broken"] += 1
            state["since_understood"] += 1


def opening(path: Path, agents: tuple[str, ...] = hosts.NAMES) -> tuple[str, Context] | None:
    """Which host wrote a file, and what its first records say about where."""
    contexts: dict[str, Context] = {agent: {} for agent in agents}
    with open(path, "rb") as file:
        for number, record in enumerate(_records(file, dict.fromkeys(_COUNTS, 0))):
            if understood := [
                agent for agent in contexts if hosts.host(agent).read(record, contexts[agent]) is not None
            ]:
                agents, contexts = (understood[0],), {understood[0]: contexts[understood[0]]}
                contexts[understood[0]]["known"] = True
                if "cwd" in contexts[understood[0]] or number > _OPENING_RECORDS:
                    break
    return next(((agent, context) for agent, context in contexts.items() if context.get("known")), None)


def is_compressed(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(8).startswith(_COMPRESSED_OPENINGS)


def holds_no_conversation(path: Path, agent: str) -> bool:
    """Whether a file is empty, or has only what its host writes before anything is said."""
    counts, bookkeeping = dict.fromkeys(_COUNTS, 0), hosts.host(agent).bookkeeping
    with open(path, "rb") as file:
        only_bookkeeping = all(record.get("type") in bookkeeping for record in _records(file, counts))
        return only_bookkeeping and not counts["broken"] and counts["offset"] == file.tell() and not counts["too_long"]


def identify(path: Path) -> tuple[str, Context]:
    if path.is_file() and is_compressed(path):
        raise CairnError(f"{path} is compressed", "decompress a copy (`zstd -d` for .zst) and name that")
    if found := opening(path):
        return found
    raise CairnError(f"{path} is not a transcript that cairn understands", "name an agent's UTF-8 .jsonl transcript")


def session_in(path: Path) -> str | None:
    session: str | None = identify(path)[1].get("session")
    return session


def is_ours(workspace: Workspace, cwd: str) -> bool:
    """Whether a session ran in this clone, and not in another repository nested in it."""
    try:
        return locate(cwd).common_dir == str(workspace.repo.common_dir)
    except (NotARepositoryError, ValueError, OSError):
        return any(Path(cwd).is_relative_to(root) for root in worktree.roots(workspace.repo))


def offsets(workspace: Workspace) -> dict[tuple[str, str], int]:
    """How far each transcript has been read, by agent and path."""
    states = (StateFile(path, Untyped).read() for path in (workspace.repo.state_dir / "transcripts").glob("*.json"))
    return {
        (str(state.get("agent")), str(state.get("path"))): state["offset"]
        for state in states
        if isinstance(state.get("offset"), int)
    }


def unhooked_sessions(workspace: Workspace) -> set[str]:
    """Those of which something was left out, because it was said without hooks."""
    states = (StateFile(path, Untyped) for path in (workspace.repo.state_dir / "transcripts").glob("*.json"))
    return {
        str(context.get("session"))
        for state in states
        if unhooked.has_left_out(context := state.section("context")) and os.path.exists(str(state.read().get("path")))
    }


def problems(workspace: Workspace) -> Iterator[str]:
    """Transcripts that grow while nothing in them is understood, which is what a host's new format looks like."""
    for path in sorted((workspace.repo.state_dir / "transcripts").glob("*.json")):
        state = StateFile(path, Untyped).read()
        lost = state.get("since_understood")
        if (
            isinstance(lost, int)
            and lost >= (200 if state.get("understood") else 3)
            and os.path.exists(str(state.get("path")))
        ):
            yield f"{state['path']} has grown by {lost:,} records that cairn does not understand"
