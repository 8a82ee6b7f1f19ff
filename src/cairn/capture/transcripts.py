"""Read a transcript from where the last reading stopped, a chunk at a time."""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from cairn import clock, hosts, limits
from cairn.capture import unhooked
from cairn.capture.turns import Turns
from cairn.context import events
from cairn.context.events import Event
from cairn.errors import CairnError, NotARepositoryError
from cairn.git import worktree
from cairn.git.locate import locate
from cairn.hosts.contract import Context, Step
from cairn.statefile import StateFile
from cairn.workspace import Workspace

_CHUNK_BYTES = 8 * 1024 * 1024
_FINGERPRINT_BYTES = 256
_OPENING_RECORDS = 500
_COMPRESSED_OPENINGS = (b"\x28\xb5\x2f\xfd", b"\x1f\x8b", b"\xfd7zXZ\0", b"BZh")
_COUNTS = ("offset", "understood", "since_understood", "broken", "too_long")


class Transcript:
    """One file and what is known of it. Use it under the clone's lock."""

    def __init__(self, workspace: Workspace, agent: str, path: Path, defaults: Context | None = None) -> None:
        self._workspace = workspace
        self._host = hosts.host(agent)
        self._defaults = defaults or {}
        self.agent = agent
        self.path = path
        self._gaps = unhooked.Gaps(workspace)
        name = hashlib.sha256(os.fsencode(path)).hexdigest()[:24]
        self._file = StateFile(workspace.repo.state_dir / "transcripts" / f"{name}.json")
        saved = self._file.read()
        self._start(saved if saved.pop("check", None) == _checksum(saved) else {})

    def _start(self, state: dict[str, Any]) -> None:
        self.state = {"path": str(self.path), "agent": self.agent, **dict.fromkeys(_COUNTS, 0), **state}
        context = self.state.setdefault("context", dict(self._defaults))
        roots = [str(root) for root in worktree.roots(self._workspace.repo)]
        self.turns = Turns(self.agent, self._workspace.repo.author, roots, context)

    def release(self) -> None:
        """A person has asked for this transcript, so what it says from a time without hooks is taken in too."""
        self._gaps.release(self.agent, self._defaults["session"])
        if unhooked.has_left_out(self.turns.context):
            self._start({})

    def read_chunk(self) -> tuple[list[Event], bool]:
        """The events of the next chunk, and whether there is more."""
        found: list[Event] = []
        with open(self.path, "rb") as file:
            if self.state["offset"] and self.state.get("fingerprint") != _fingerprint(file, self.state["offset"]):
                self._start({})  # truncated or replaced; ids keep a second reading from adding anything twice
            file.seek(start := self.state["offset"])
            more = False
            for record in _records(file, self.state):
                found += self.take(record)
                if more := self.state["offset"] - start > _CHUNK_BYTES:
                    break
            self.state["fingerprint"] = _fingerprint(file, self.state["offset"])
        return found, more

    def take(self, record: dict[str, Any]) -> list[Event]:
        steps = self._host.read(record, self.turns.context)
        if steps is None:
            self.state["since_understood"] += 1
            return []
        self.state["understood"] += 1
        self.state["since_understood"] = 0
        return self.feed(steps)

    def feed(self, steps: list[Step]) -> list[Event]:
        steps = unhooked.passing(steps, self.turns.context, bool(steps) and self._is_in_gap())
        return [event for step in steps for event in self.turns.feed(step)]

    def _is_in_gap(self) -> bool:
        moment = self.turns.context.get("time") or self._last_written()
        # By the session that the file was opened for: a resumed one can repeat the records of another.
        return self._gaps.withholds(self.agent, self._defaults.get("session"), moment)

    def _last_written(self) -> int:
        try:
            return self.path.stat().st_mtime_ns // 1000
        except (OSError, ValueError):
            return clock.now()

    def save(self, found: list[Event]) -> int:
        """The events first: a crash in between repeats work, and loses none."""
        added = len(self._workspace.log.record(found))
        state = {**self.state, "context": events.cleaned_value(self.state["context"])}
        self._file.write({**state, "check": _checksum(state)})
        return added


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


def is_ours(workspace: Workspace, cwd: str) -> bool:
    """Whether a session ran in this clone, and not in another repository nested in it."""
    try:
        return locate(cwd).common_dir == str(workspace.repo.common_dir)
    except (NotARepositoryError, ValueError, OSError):
        return any(Path(cwd).is_relative_to(root) for root in worktree.roots(workspace.repo))


def unhooked_sessions(workspace: Workspace) -> set[str]:
    """Those of which something was left out, because it was said while the hooks were removed."""
    states = (StateFile(path) for path in (workspace.repo.state_dir / "transcripts").glob("*.json"))
    return {
        str(context.get("session"))
        for state in states
        if unhooked.has_left_out(context := state.section("context")) and os.path.exists(str(state.read().get("path")))
    }


def problems(workspace: Workspace) -> Iterator[str]:
    """Transcripts that grow while nothing in them is understood, which is what a host's new format looks like."""
    for path in sorted((workspace.repo.state_dir / "transcripts").glob("*.json")):
        state = StateFile(path).read()
        lost = state.get("since_understood")
        if (
            isinstance(lost, int)
            and lost >= (200 if state.get("understood") else 3)
            and os.path.exists(str(state.get("path")))
        ):
            yield f"{state['path']} has grown by {lost:,} records that cairn does not understand"
