"""One thing for a person to look at, with the commands that show or settle it."""

import shlex
from datetime import datetime
from typing import Any, NamedTuple

from cairn.base import clock, values
from cairn.context.events import Event


class Remedy(NamedTuple):
    purpose: str  # a verb, which follows "to"
    command: str

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Need(NamedTuple):
    kind: str
    feature: str | None
    text: str
    commands: tuple[Remedy, ...] = ()
    output: str = ""  # of the check, hook or host that was the cause
    paths: tuple[str, ...] = ()
    rescue: tuple[str, ...] = ()  # the refs with its work, the latest last
    event: str | None = None
    time: datetime | None = None

    @property
    def hint(self) -> str:
        return "; ".join(f"to {purpose}, run `{command}`" for purpose, command in self.commands)

    def told_by(self, event: Event) -> "Need":
        return self._replace(event=event.id, time=clock.to_datetime(event.time))

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self) | {"hint": self.hint}


def remedy(purpose: str, *words: str) -> Remedy:
    """Ids and paths are an agent's or a teammate's words, and the command is meant to be pasted."""
    return Remedy(purpose, shlex.join(words))


def on_feature(purpose: str, verb: str, name: str) -> Remedy:
    return remedy(purpose, "cairn", "feature", verb, *(("--", name) if name.startswith("-") else (name,)))


def run_again(purpose: str) -> Remedy:
    return remedy(purpose, "cairn", "harness", "run")
