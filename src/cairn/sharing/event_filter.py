"""What leaves of an event. This is the only place that decides it."""

import itertools
import re
from collections.abc import Callable
from functools import cached_property

from cairn.base import masking, text
from cairn.context import events, kinds, payloads
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.context.private_turns import PrivateTurns

# Part of the record of what a remote already has: raise it when the rules below let more out.
VERSION = 1
SUMMARY_CHARACTERS = 300

# What cairn 0.1 imported from harness-mem under these kinds may be a prompt or a reply.
_ALWAYS_QUOTING = ("todo", "think", "end")
_PERHAPS_QUOTING = ("decision", "pattern", "observe", "act")
# The kinds of a session's events that have no shared form.
_DETAILS = frozenset(kind for kind in kinds.named("step", "session") if kinds.of(kind).shared is None)


class Filter:
    """The rules for one destination, with those that depend on what else the log holds."""

    def __init__(
        self, log: Log, sessions: str, personal: bool, is_personal_memory: Callable[[str], bool] = lambda _: True
    ) -> None:
        """Without a way to judge memory files, every one that a turn wrote is taken to be personal."""
        self._log = log
        self._sessions = sessions
        self._personal = personal
        self._private_turns = PrivateTurns(log, is_personal_memory)
        self._never_summarized = frozenset() if personal or sessions == "full" else _DETAILS

    def outgoing(self, event: Event, forgotten: bool = False) -> Event | None:
        if event.kind in self._never_summarized and event.captured and not event.abridged:
            return None  # as the rules below would find, at more cost; most of a session's events are such
        shown = event if self._personal else self._for_the_team(event)
        return outgoing(shown, self._sessions, self._personal, forgotten) if shown else None

    def awaits_vetting(self, event: Event) -> bool:
        """Whether it is a note that only another import can tell from a reply."""
        is_doubtful = not self._personal and not event.private and _is_unvetted(event, _PERHAPS_QUOTING)
        return is_doubtful and not event.is_among(self._vetted)

    def holds_back_unread(self, kind: str, line: bytes) -> bool:
        """Whether a captured event in its fullest form stays here without a warning, whatever it says."""
        return kind in self._never_summarized and b'"source"' not in line  # an imported one may await vetting

    @cached_property
    def _vetted(self) -> set[str]:
        return {name for event in self._log.for_privacy.vettings() for name in event.payload(payloads.Vetted).ids}

    def _for_the_team(self, event: Event) -> Event | None:
        if self.awaits_vetting(event) or _is_unvetted(event, _ALWAYS_QUOTING):
            return None
        return without_private(self._private_turns, event)


def without_private(private_turns: PrivateTurns, event: Event) -> Event | None:
    """The event without what a private note, or the turn that wrote one, said."""
    if event.private:
        return None
    if not event.captured or event.abridged or event.kind in ("start", "end"):
        return event
    if private_turns.holds(event):
        return _wordless(event)
    if not private_turns.precedes(event):
        return event
    # What follows such a turn builds on it, so it must not become the session's intent in its place.
    if event.kind in ("summary", "report"):  # a subagent may have been started in that turn
        return None
    return event.without("intent") if event.payload(payloads.Reply).edited else event.without("intent", "summary")


def _is_unvetted(event: Event, quoting: tuple[str, ...]) -> bool:
    is_imported = event.kind in quoting and event.marks.source == "harness-mem"
    return is_imported and bool(event.text) and not event.marks.vetted


def _wordless(event: Event) -> Event | None:
    """That there was a turn, and what it did to the code."""
    if event.kind in ("request", "reply") and not event.within:
        return _only(event, "", ("edited",))
    names_memory = event.payload(payloads.Action).in_memory  # the directory may be inside the work tree
    return _abridged(event) if event.kind in ("act", "test") and not names_memory else None


def outgoing(event: Event, sessions: str, personal: bool, forgotten: bool) -> Event | None:
    """The event as it is published, or None when it stays here. `sessions` is the `share_sessions` setting."""
    if event.private and not personal:
        return None
    unreceived = event if event.received is None else event._replace(received=None)
    shown = _as_shared(unreceived, "full" if personal else sessions)
    if shown is None:
        return None
    if forgotten or event.kind == "stub":
        return shown.stub() if shown.replaces else None
    return events.cleaned(shown)


def _as_shared(event: Event, sessions: str) -> Event | None:
    if not event.captured or sessions == "full":
        return event
    return _abridged(event) if sessions == "summary" else None


def _abridged(event: Event) -> Event | None:
    """Of a captured session: its intent, tasks, changed paths, test verdicts, short summary, and how it ended."""
    if event.abridged:
        return event
    shared = kinds.of(event.kind).shared
    if shared is None or event.within:
        return None
    match shared.text:
        case "whole":
            return event
        case "intent":
            shown: str | None = event.payload(payloads.Intent).intent
        case "summary":
            shown = text.clip(masking.clean(event.payload(payloads.Reply).summary), SUMMARY_CHARACTERS)
        case "runner":
            shown = _plain_start(event.payload(payloads.TestRun).runner)
        case "effect":
            shown = _effect(event)
    return None if shown is None else _only(event, shown, shared.fields)


def _plain_start(command: str) -> str:
    """The program with its plain flags and paths. Quoted or assigned values could be anything."""
    return " ".join(itertools.takewhile(re.compile(r"[\w./:@+-]+").fullmatch, command.split()))


def _effect(action: Event) -> str | None:
    if action.files:
        return "edited " + ", ".join(action.files)
    return "opened a pull request" if action.pull_request else None


def _only(event: Event, shown_text: str, fields: tuple[str, ...]) -> Event:
    data = {field: event.data[field] for field in (*fields, "placed", "setbacks") if field in event.data}
    return event._replace(text=shown_text, why=None, data=data, abridged=True, unknown={})
