"""Follow agent sessions: what their hooks rang, what their transcripts gained, and whether they still live."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cairn import hosts
from cairn.base import clock, text
from cairn.base.errors import describe
from cairn.base.statefile import Untyped
from cairn.clone import spool
from cairn.context import events, payloads
from cairn.context.events import Event
from cairn.hosts.contract import Step
from cairn.hosts.fields import mappings, word
from cairn.sessions import private_times, unhooked
from cairn.workspace import Workspace

if TYPE_CHECKING:
    from cairn.sessions.transcripts import Transcript

# A file that has been still for this long is no longer looked at on every command.
WATCH_SECONDS = 24 * 3600
_Watched = dict[str, Any]


def due(workspace: Workspace) -> bool:
    return any(_has_grown(entry) or _has_died(entry) for entry in being_watched(workspace).values())


def running(workspace: Workspace, agent: str) -> bool:
    """Whether one of the agent's sessions is alive on this machine."""
    rings = (spool.read(path) or {} for path in spool.waiting(str(workspace.repo.state_dir), lazy=True))
    entries = [*being_watched(workspace).values(), *({**ring, "live": True} for ring in rings)]
    return any(entry.get("agent") == agent and entry.get("live") and not _has_died(entry) for entry in entries)


def has_unwatchable(workspace: Workspace, own: object) -> bool:
    return any(
        entry.get("live") and not entry.get("pid") and entry["session"] != own
        for entry in being_watched(workspace).values()
    )


def follow(workspace: Workspace, rings: list[dict[str, Any]]) -> bool:
    """One round, under the clone's lock. Returns whether a long transcript has more to read."""
    watched = being_watched(workspace)
    rings = [ring for ring in rings if ring.get("agent") in hosts.NAMES and word(ring.get("session"))]
    rings = _outside_gaps(workspace, rings)
    private_times.remember(workspace)
    for ring in rings:
        entry = watched.setdefault(f"{ring['agent']} {ring['session']}", {})
        entry |= {
            name: ring[name]
            for name in ("agent", "session", "path", "pid", "process_space", "machine", "machine_id", "root")
            if ring.get(name)
        }
        entry |= {"branch": ring.get("branch"), "seen": ring["time"]}
    more = False
    for name, entry in list(watched.items()):
        own = [ring for ring in rings if name == f"{ring['agent']} {ring['session']}"]
        if own or _has_grown(entry) or _has_died(entry):
            try:
                more |= _follow_one(workspace, entry, own)
            except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
                workspace.warn(f"cannot read a transcript: {describe(error)}")
                entry |= {"size": _size(entry), "live": entry.get("live") and not _has_died(entry)}
        if not entry.get("live") and abs(clock.now() - entry["seen"]) > WATCH_SECONDS * clock.SECOND:
            del watched[name]
    for ring in rings:
        _end_lost(workspace, watched.values(), ring)
    if watched != being_watched(workspace):
        workspace.state("sessions", Untyped).write(watched)
    return more


def _outside_gaps(workspace: Workspace, rings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A host that is running when its hooks are removed may go on calling them."""
    if workspace.state("hooks", Untyped).path.exists() and unhooked.Setups(workspace).is_empty:
        from cairn.sessions import hook_changes

        hook_changes.adopt_earlier_setup(workspace)
    setups = unhooked.Setups(workspace)
    for agent in {ring["agent"] for ring in rings if ring.get("event") == "start"}:
        # Hooks can also come back unannounced, as with a checkout of the team's settings.
        if setups.is_removed(agent) and unhooked.hooks_would_run(workspace, agent):
            setups.note(agent, removed=False)
    return [ring for ring in rings if not setups.is_removed(ring["agent"])]


def _follow_one(workspace: Workspace, entry: _Watched, rings: list[dict[str, Any]]) -> bool:
    from cairn.sessions.transcripts import Transcript

    path = Path(word(entry.get("path")) or f"/nowhere/{entry['agent']}/{entry['session']}")
    defaults = {"session": entry["session"], "branch": entry.get("branch"), "cwd": word(entry.get("root"))}
    transcript = Transcript(workspace, entry["agent"], path, defaults)
    size, was_live = _size(entry), entry.get("live")
    on_disk = os.path.isfile(path) and size > 0
    if rings and entry.get("path"):
        transcript.hear(rings)
    if rings:  # for hosts whose transcripts do not follow the branch; the others overwrite it at once
        transcript.turns.context["branch"] = entry.get("branch")
    found, more = transcript.read_chunk() if on_disk else ([], False)
    for ring in rings:
        found += _from_ring(workspace, transcript, entry, ring, on_disk and bool(transcript.state["understood"]), more)
    if not more and _has_died(entry):
        found += _unannounced_request(transcript)
        found.append(
            _marker(workspace, entry, "end", _last_activity(transcript, entry) + clock.SECOND // 100, "killed")
        )
        entry["live"] = False
    transcript.save(found)
    if (rings or was_live) and not entry.get("live"):
        transcript.stop_hearing()
    for subagent in hosts.host(entry["agent"]).subagent_transcripts(path) if on_disk and not more else ():
        helper = Transcript(workspace, entry["agent"], subagent, defaults, transcript.turns.context)
        if subagent.suffix == ".jsonl" and subagent.is_file() and helper.state["offset"] != subagent.stat().st_size:
            helped, has_more = helper.read_chunk()
            helper.save(helped)
            more |= has_more
    entry["size"] = -1 if more else size
    return more


def _from_ring(
    workspace: Workspace, transcript: "Transcript", entry: _Watched, ring: dict[str, Any], on_disk: bool, more: bool
) -> Iterator[Event]:
    event, moment, turns = ring.get("event"), ring["time"], transcript.turns
    if event != "end" and not entry.get("live"):
        entry["live"] = True
        yield _marker(workspace, entry, "start", moment)
    if on_disk:
        turns.context.pop("announced", None)
    elif word(ring.get("prompt")) and (event == "prompt" or "announced" not in turns.context):
        # The transcript may only be late, so the payload stands in for it once the turn is over.
        yield from _unannounced_request(transcript)
        identity = f"{entry['session']} {word(ring.get('turn')) or moment}"
        turns.context["announced"] = [identity, ring["prompt"], moment]
    if event in ("stop", "failure", "end"):
        yield from _unannounced_request(transcript)
        for record in mappings(ring.get("records")):
            yield from transcript.take(record)
    if event == "stop" and not more and not unhooked.is_leaving_out(turns.context):
        yield from turns.reply_from_hook(
            word(ring.get("reply")), moment, f"{entry['session']} {word(ring.get('turn')) or moment}"
        )
    if event == "end":
        entry["live"] = False
        yield _marker(workspace, entry, "end", moment, word(ring.get("reason"))[:40])


def _unannounced_request(transcript: "Transcript") -> Iterator[Event]:
    context = transcript.turns.context
    if (announced := context.pop("announced", None)) and not transcript.state["offset"]:
        identity, prompt, context["time"] = announced
        yield from transcript.feed([Step("request", identity, prompt)])


def _end_lost(workspace: Workspace, watched: Iterable[_Watched], ring: dict[str, Any]) -> None:
    """With no process to watch, the next start in the same worktree is the only sign that a session has gone."""
    from cairn.sessions.transcripts import Transcript

    for entry in watched if ring.get("event") == "start" else ():
        is_other = entry["session"] != ring["session"] and entry.get("root") == ring.get("root")
        is_earlier = entry["seen"] < ring["time"] or clock.is_ahead(entry["seen"])
        if is_other and is_earlier and entry.get("live") and not entry.get("pid"):
            path = Path(word(entry.get("path")) or f"/nowhere/{entry['agent']}/{entry['session']}")
            transcript = Transcript(workspace, entry["agent"], path, {"session": entry["session"]})
            ended = _marker(workspace, entry, "end", ring["time"] - 1, "lost")
            transcript.save([*_unannounced_request(transcript), ended])
            entry["live"] = False


def _last_activity(transcript: "Transcript", entry: _Watched) -> int:
    return int(max(transcript.turns.context.get("time") or 0, entry["seen"]))


def _marker(workspace: Workspace, entry: _Watched, kind: str, moment: int, reason: str = "") -> Event:
    place = payloads.Start(entry.get("machine"), os.path.basename(word(entry.get("root"))), entry.get("machine_id"))
    return Event(
        events.derived_id(entry["agent"], f"{entry['session']} {moment}", kind),
        kind,
        moment,
        author=workspace.repo.author,
        agent=entry["agent"],
        session=text.well_formed(entry["session"]).replace("\0", "")[:250],
        branch=word(entry.get("branch")) or None,
        captured=True,
    ).with_payload(payloads.End(reason) if kind == "end" else place)


def being_watched(workspace: Workspace) -> dict[str, _Watched]:
    return {
        name: entry
        for name, entry in workspace.state("sessions", Untyped).read().items()
        if isinstance(entry, dict)
        and entry.get("agent") in hosts.NAMES
        and word(entry.get("session"))
        and isinstance(entry.get("seen"), int)
    }


def _size(entry: _Watched) -> int:
    try:
        return os.stat(word(entry.get("path"))).st_size
    except (OSError, ValueError):
        return 0


def _has_grown(entry: _Watched) -> bool:
    return bool(_size(entry) != entry.get("size", 0))


def _has_died(entry: _Watched) -> bool:
    if not entry.get("live"):
        return False
    if abs(clock.now() - (entry.get("seen") or entry["time"])) > 7 * clock.DAY:
        return True  # whatever has that process id by now is something else
    if not isinstance(entry.get("pid"), int) or not spool.is_our_process_space(entry.get("process_space")):
        return False
    try:
        os.kill(entry["pid"], 0)
    except ProcessLookupError:
        return True
    except (PermissionError, OverflowError):
        pass
    return False
