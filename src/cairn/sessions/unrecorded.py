"""Which records of a transcript are never taken in: those of a pause, and those of a session that is off or forgotten.

They are known by their place in the file and, for any copy of it, by digests of their steps' ids. Neither asks a clock.
Only a transcript that cairn could not examine when the pause ended is judged by its times, and so, as well, is one
whose lines cairn makes itself, since places in those can shift.
"""

import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cairn import hosts
from cairn.base import clock, records
from cairn.base.statefile import StateFile
from cairn.clone import pauses, silence
from cairn.clone.pauses import Extent, Pause
from cairn.clone.silence import Silence
from cairn.context import events
from cairn.hosts import zstd_files
from cairn.hosts.contract import SPOKEN_KEYS, Context, Step
from cairn.sessions import contents, jsonl, lasting, unhooked
from cairn.sessions.tool_calls import task_key
from cairn.sessions.turns import label
from cairn.workspace import Workspace

_WORDLESS = ("turn_end", "interrupt")
_RETELLING = ("summary", "report")


class _Steps(NamedTuple):
    size: int = -1  # of the transcript, when they were listed
    steps: tuple[str, ...] = ()


def name_of(path: Path) -> str:
    return lasting.name_for_transcript(path)


def session_key(session: str) -> str:
    """Of the `forget` events that hide a whole session. The team may never have had its id."""
    return events.derived_id("session", label(session), "forget")


def extent(agent: str, path: Path) -> Extent:
    with contents.opened(path) as file:
        size = jsonl.lasting_size(file, hosts.host(agent).trailer)
        return Extent(size, jsonl.fingerprint(file, size))


def start_in(pause: Pause, path: Path) -> int:
    """Where the file ended when the pause began. 0 if it is new, or was rewritten."""
    return _still_at(pause.beginning.transcripts.get(name_of(path)), path)


def _still_at(before: Extent | None, path: Path) -> int:
    if before is None or not contents.exists(path):
        return 0
    with contents.opened(path) as file:
        return before.size if jsonl.fingerprint(file, before.size) == before.fingerprint else 0


def steps_after(agent: str, path: Path, start: int, context: Context) -> Iterator[str]:
    host = hosts.host(agent)
    if host.is_undated:
        context["session"] = path.stem
    tally = jsonl.Tally()
    with contents.opened(path) as file:
        for record in jsonl.records(file, tally):
            steps = host.read(record, context) or []
            if tally.offset - 1 > start:
                yield from (_digest(step) for step in steps if step.kind not in _WORDLESS)


def _digest(step: Step) -> str:
    return events.derived_id("step", step.id, step.kind)[:16]


def has_left_out(context: Context) -> bool:
    return bool(context.get("unrecorded"))


def is_leaving_out(context: Context) -> bool:
    return has_left_out(context) and unhooked.is_leaving_out(context)


def explained(sessions: str) -> tuple[str, str]:
    """A statement and what follows from it."""
    return f"left out what was said in {sessions} while cairn was paused or off", "that is never taken in"


class Screen:
    """For one reading of one transcript. What it has to remember is kept in the transcript's context."""

    def __init__(self, workspace: Workspace, agent: str, path: Path, parent: Context | None) -> None:
        self._workspace = workspace
        self._silence = workspace.silence
        self._agent = agent
        self._path = path
        self._parent = parent
        self._others = self._silence.of_other_clones()
        self._others_pauses = [pause for other in self._others for pause in pauses.everything(other)]
        # Another clone's pause is no pause here, except in the transcripts that it covered.
        self._pauses = pauses.everything(self._silence) + list(filter(self._was_covered_by, self._others_pauses))
        self._is_off: dict[str, bool] = {}

    def leaves_out(self, steps: list[Step], context: Context, offset: int | None) -> bool:
        """`offset` is None for what came with a ring, which the hook has judged."""
        telling = [step for step in steps if step.kind not in _WORDLESS]
        if not telling:
            return False
        is_left_out = self.is_session_off(context)
        if offset is not None and not is_left_out:
            is_left_out = (
                self._is_paused(telling, context, offset)
                or self._is_copied(telling)
                or self._began_in_anothers_pause(context)
            )
            context["spoken at"] = offset
        if is_left_out:
            context["unrecorded"] = True
        return is_left_out

    def is_session_off(self, context: Context) -> bool:
        session = context.get("session") or ""
        if session not in self._is_off:
            is_forgotten = self._workspace.log.has_key("forget", session_key(session))
            self._is_off[session] = is_forgotten or self._silence.is_off(session)
        return self._is_off[session]

    def without_retellings(self, steps: list[Step], context: Context, is_from_ring: bool) -> list[Step]:
        """Summaries, reports of subagents and lists of tasks can bring up an earlier turn."""
        if not steps or context.get("subagent"):
            return steps
        # Where the steps that were left out are not in this file, nothing says which tasks were theirs.
        is_blind = self._is_touched_elsewhere(context, is_from_ring)
        if not is_blind and not has_left_out(context):
            return steps
        if summaries := [_digest(step) for step in steps if step.kind == "summary"]:
            self._remember(summaries)
        kept = [step for step in steps if step.kind not in _RETELLING]
        if not is_blind:
            return kept
        known = context.get("tasks", {})
        return [step._replace(tasks=tuple(task for task in step.tasks if task_key(task[0]) in known)) for step in kept]

    def for_bookmark(self, context: Context, offset: int) -> Context:
        """Without the words that the host's reader keeps for later, if those may not be stored."""
        if is_leaving_out(context) or self.is_session_off(context) or self._has_crossed_a_start(context, offset - 2):
            return {key: value for key, value in context.items() if key not in SPOKEN_KEYS}
        return context

    def _is_paused(self, steps: list[Step], context: Context, offset: int) -> bool:
        moment = context.get("time") or 0
        if context.get("subagent") and self._is_subagent_involved(context, moment):
            return True
        if not self._pauses:
            return False
        # A tool may have run all through the pause, with no record until afterwards.
        goes_on = any(step.kind != "summary" for step in steps) and not any(_opens(step) for step in steps)
        if goes_on and (self._has_crossed_a_start(context, offset) or self._is_dated_across(context, moment)):
            return True
        digests = list(map(_digest, steps))
        for pause, start, end in zip(self._pauses, self._starts, self._ends, strict=True):
            if start <= offset < end or not pause.steps.isdisjoint(digests) or self._is_dated_within(pause, moment):
                return True
        return False

    def _was_covered_by(self, pause: Pause) -> bool:
        if pause.until is None:
            return self._name in pause.beginning.transcripts and start_in(pause, self._path) > 0
        return _still_at(pause.examined.get(self._name), self._path) > 0

    def _began_in_anothers_pause(self, context: Context) -> bool:
        """One that still lasts, and so has not listed its transcripts and steps yet."""
        if not self._paused_others:
            return False
        session = context.get("session") or ""
        return not any(self._starts) and any(other.is_touched(session) for other in self._paused_others)

    def _is_subagent_involved(self, context: Context, moment: int) -> bool:
        """It has no turns, so all that follows a paused step goes with that."""
        parent = self._parent or {}
        return has_left_out(context) or (has_left_out(parent) and unhooked.was_leaving_out(parent, moment))

    def _is_dated_within(self, pause: Pause, moment: int) -> bool:
        until = pause.until
        if until is None or not pause.since <= moment <= until:
            return False
        if self._name in pause.examined and not self._is_converted:
            return False
        # A pause that ended under a clock that ran ahead must not swallow the sessions until then.
        return clock.is_ahead(moment) or not clock.is_ahead(until)

    def _is_dated_across(self, context: Context, moment: int) -> bool:
        before = context.get("last time", moment)
        return any(before < pause.since <= moment for pause in self._pauses) and self._is_converted

    def _has_crossed_a_start(self, context: Context, offset: int) -> bool:
        return any(context.get("spoken at", -1) < start <= offset for start in self._starts if start)

    def _is_touched_elsewhere(self, context: Context, is_from_ring: bool) -> bool:
        if not self._pauses and not self._others_pauses:
            return False
        if not any(clone.is_touched(context.get("session") or "") for clone in (self._silence, *self._others)):
            return False
        if is_from_ring:
            return True
        is_new_file = not any(self._name in pause.examined for pause in self._pauses)
        return is_new_file and not has_left_out(context) and not any(self._starts)

    def _is_copied(self, steps: list[Step]) -> bool:
        if not self._listed and not self._others_pauses:
            return False
        digests = list(map(_digest, steps))
        if any(not pause.steps.isdisjoint(digests) for pause in self._others_pauses):
            return True
        return not self._listed.isdisjoint(digests)

    @cached_property
    def _paused_others(self) -> list[Silence]:
        return [other for other in self._others if other.is_paused()]

    @cached_property
    def _is_converted(self) -> bool:
        return contents.is_converted(self._path)

    @cached_property
    def _name(self) -> str:
        return name_of(self._path)

    @cached_property
    def _starts(self) -> list[int]:
        return [start_in(pause, self._path) for pause in self._pauses]

    @cached_property
    def _ends(self) -> list[int]:
        return [
            clock.FOREVER if pause.until is None else _still_at(pause.examined.get(self._name), self._path)
            for pause in self._pauses
        ]

    @cached_property
    def _listed(self) -> set[str]:
        """The steps that a fork may have copied from what was left out, other than those of a pause itself."""
        listed: set[str] = set()
        for clone in (self._silence, *self._others):
            for transcript in clone.transcripts_of_off_sessions():
                self._list_steps(clone, Path(transcript))
            for name in clone.names(silence.SESSIONS):
                if name.startswith("steps-"):
                    listed.update(_stored(clone, name).steps)
        return listed

    def _list_steps(self, clone: Silence, path: Path) -> None:
        name = f"steps-{self._agent}-{name_of(path)}"
        stored = _stored(clone, name)
        file = zstd_files.on_disk(path)
        if not os.path.isfile(file) or not os.access(file, os.R_OK) or stored.size == (size := file.stat().st_size):
            return
        found = steps_after(self._agent, path, 0, {}) if contents.is_readable(path) else ()
        _store(clone, name, _Steps(size, tuple({*stored.steps, *found})))

    def _remember(self, summaries: list[str]) -> None:
        """A fork may copy a summary and nothing before it."""
        name = f"steps-{summaries[0]}"
        if not self._silence.copies(silence.SESSIONS, name):
            _store(self._silence, name, _Steps(steps=tuple(summaries)))


def _stored(clone: Silence, name: str) -> _Steps:
    copies = clone.copies(silence.SESSIONS, name)
    return max((StateFile(Path(path), _Steps).read() for path in copies), default=_Steps())


def _store(clone: Silence, name: str, steps: _Steps) -> None:
    clone.add(silence.SESSIONS, name, json.dumps(records.dump(steps)).encode())


def _opens(step: Step) -> bool:
    return step.kind == "request" and not step.status
