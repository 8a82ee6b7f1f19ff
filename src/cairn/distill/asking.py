"""Put the prompt to an agent or a command, outside the project and within limits, and read the items that it prints."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from cairn import hosts, processes
from cairn.base import masking, text
from cairn.base.errors import CairnError, LimitError
from cairn.clone import spool
from cairn.distill import one_shot

_OUTPUT_BYTES = 1024 * 1024
_EXCERPT_CHARACTERS = 160
_NAME_CHARACTERS = 60
_COULD_NOT_RUN = (126, 127)
_FENCED = re.compile(r"^```(?:json)?[ \t]*\n(.*?)^```", re.DOTALL | re.MULTILINE)
# These would tie the new process to the session, and to the project, whose hook started us.
_CALLERS_VARIABLES = ("CLAUDE_PROJECT_DIR", "CLAUDE_PID", "CLAUDE_CODE_ENTRYPOINT", "CAIRN_HOST_PID", "OLDPWD")


class Distiller(NamedTuple):
    """A host that cairn knows how to start, or a shell line."""

    agent: str | None = None
    command: str = ""

    @classmethod
    def from_setting(cls, value: str) -> "Distiller":
        return cls(agent=value) if value in one_shot.HOSTS else cls(command=value)

    @property
    def title(self) -> str:
        return hosts.host(self.agent).title if self.agent else f"`{_excerpt(self.command, _NAME_CHARACTERS)}`"


def ask(distiller: Distiller, prompt: str, project: Path, seconds: float) -> list[object]:
    """The items as they were printed; none has been checked."""
    way = one_shot.HOSTS[distiller.agent] if distiller.agent else one_shot.OneShot(lambda _: distiller.command)
    with (
        tempfile.TemporaryDirectory(prefix="cairn-distill-", dir=_outside(project)) as scratch,
        tempfile.TemporaryFile() as stdout,
    ):
        directory = Path(scratch)
        command = way.command(directory)
        with processes.running(
            command, directory, seconds, _environment(), prompt, stdout=stdout, most_bytes=_OUTPUT_BYTES
        ) as outcome:
            printed = os.pread(stdout.fileno(), _OUTPUT_BYTES, 0)
    answer = way.unwrap(printed.decode("utf-8-sig", "replace"))
    _check(distiller, outcome, answer, seconds)
    return _items(distiller, answer)


def _outside(project: Path) -> str:
    """Inside the project, a host would load its instructions and hooks."""
    temporary = tempfile.gettempdir()
    return "/tmp" if Path(temporary).resolve().is_relative_to(project) else temporary


def _environment() -> dict[str, str | None]:
    names = list(_CALLERS_VARIABLES)
    for host in map(hosts.host, hosts.NAMES):
        names += filter(None, (host.shell_variable, host.session_variable))
    return {**dict.fromkeys(names), spool.DISTILLING: "1"}


def _check(distiller: Distiller, outcome: processes.Outcome, answer: str, seconds: float) -> None:
    who = distiller.title
    if outcome.printed > _OUTPUT_BYTES:
        raise LimitError(f"{who} printed more than the limit of 1 MiB", _how_to_answer(distiller))
    if outcome.status is None:
        hint = "try again, or allow more with `cairn config distill_timeout SECONDS`"
        raise LimitError(f"{who} did not answer within {text.count(int(seconds), 'second')}", hint)
    if outcome.status == 0:
        return
    # Claude Code complains on stdout, and has only warnings on stderr.
    streams = (answer, outcome.output) if distiller.agent == "claude" else (outcome.output, answer)
    last_lines = [stream.strip().splitlines()[-1] for stream in streams if stream.strip()]
    said = f" ({_excerpt(last_lines[0])})" if last_lines else ""
    if outcome.status in _COULD_NOT_RUN:
        hint = "it runs outside the project, so name a program on the PATH or give its full path"
        raise CairnError(f"{who} could not be run{said}", "install it, or give --command" if distiller.agent else hint)
    hint = f"check that `{distiller.agent}` is up to date and logged in" if distiller.agent else "try it by hand"
    raise CairnError(f"{who} ended with status {outcome.status}{said}", hint)


def _items(distiller: Distiller, answer: str) -> list[object]:
    # A model that is held to no schema tends to put its JSON in a code block.
    blocks = _FENCED.findall(answer) if answer.count("\n```") <= 2 else []
    try:
        loaded = json.loads(blocks[0] if blocks else answer)
    except (ValueError, RecursionError):
        loaded = None
    items = loaded.get("items") if isinstance(loaded, dict) else None
    if not isinstance(items, list):
        printed = f'"{_excerpt(answer)}"' if answer.strip() else "nothing"
        raise CairnError(f"{distiller.title} printed {printed} instead of a list of items", _how_to_answer(distiller))
    return items


def _how_to_answer(distiller: Distiller) -> str:
    return "try again, or use another agent" if distiller.agent else 'have it print only JSON like {"items": []}'


def _excerpt(said: str, characters: int = _EXCERPT_CHARACTERS) -> str:
    return text.clip(text.one_line(masking.mask(text.well_formed(said))), characters)
