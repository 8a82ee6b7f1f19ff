"""What leaves of an event. This is the only place that decides it."""

import itertools
import re

from cairn import masking, text
from cairn.context import events
from cairn.context.events import Event

# Part of the record of what a remote already has: raise it when the rules below let more out.
VERSION = 1
SUMMARY_CHARACTERS = 300


def outgoing(event: Event, sessions: str, personal: bool, forgotten: bool) -> Event | None:
    """The event as it is published, or None when it stays here. `sessions` is the `share_sessions` setting."""
    shown: Event | None = event._replace(received=None)
    if event.private and not personal:
        return None
    if event.captured and not personal and sessions != "full":
        shown = _abridged(event._replace(received=None)) if sessions == "summary" else None
    if shown and (forgotten or event.kind == "stub"):
        return shown.stub() if shown.replaces else None
    return shown and events.cleaned(shown)


def _abridged(event: Event) -> Event | None:
    """Of a captured session: its intent, tasks, changed paths, test verdicts, short summary, and how it ended."""
    if event.abridged:
        return event
    match event.kind:
        case "start" | "end" | "task":
            return event
        case "request":
            return _only(event, event.word("intent") or "", "intent")
        case "plan":
            return _only(event, event.word("intent") or "", "intent")
        case "reply":
            summary = text.clip(masking.clean(event.word("summary") or ""), SUMMARY_CHARACTERS)
            return _only(event, summary, "edited")
        case "test":
            # The runner with its plain flags and paths. Quoted or assigned values could be anything.
            words = itertools.takewhile(re.compile(r"[\w./:@+-]+").fullmatch, (event.word("runner") or "").split())
            return _only(event, " ".join(words), "verdict", "failed")
        case "act" if event.files:
            return _only(event, "edited " + ", ".join(event.files))
        case "act" if event.data.get("pull_request"):
            return _only(event, "opened a pull request", "pull_request")
    return None


def _only(event: Event, shown_text: str, *keys: str) -> Event:
    data = {key: event.data[key] for key in keys if key in event.data}
    return event._replace(text=shown_text, why=None, data=data, abridged=True, unknown={})
