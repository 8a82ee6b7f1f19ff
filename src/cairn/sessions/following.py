"""Follow agent sessions: what their hooks rang, what their transcripts gained, and whether they still live."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cairn import hosts
from cairn.base import clock
from cairn.base.errors import describe
from cairn.clone.installed_hooks import InstalledHooks
from cairn.clone.rings import Ring
from cairn.context import events, payloads
from cairn.context.events import Event
from cairn.hosts import undated
from cairn.hosts.contract import Context, Step, UnreadableError
from cairn.sessions import private_times, unhooked, watching
from cairn.sessions.watching import Watched
from cairn.workspace import Workspace

if TYPE_CHECKING:
    from cairn.sessions.transcripts import Transcript

_REASON_CHARACTERS = 40
# A killed session's end is dated this long after the last that it did.
_DYING_TIME = clock.SECOND // 100


def follow(workspace: Workspace, rings: list[Ring]) -> bool:
    """One round, under the clone's lock. Returns whether a long transcript has more to read."""
    file = watching.file(workspace)
    sessions = file.read()
    rings = _outside_gaps(workspace, [ring for ring in rings if ring.agent in hosts.NAMES and ring.session])
    live = {key for key, watched in sessions.items() if watched.live}
    rings = [ring for ring in rings if not ring.only_ends or watching.key(ring.agent, ring.session) in live]
    private_times.remember(workspace)
    rings_of: dict[str, list[Ring]] = {}
    for ring in rings:
        key = watching.key(ring.agent, ring.session)
        sessions[key] = sessions[key].after(ring) if key in sessions else Watched.of(ring)
        rings_of.setdefault(key, []).append(ring)
    more = False
    for key, watched in list(sessions.items()):
        if key in rings_of or watched.has_changed():
            follower = _Follower(workspace, watched)
            more |= follower.follow(rings_of.get(key, []))
            sessions[key] = follower.watched
        if sessions[key].is_at_rest():
            del sessions[key]
    for ring in rings:
        if ring.event == "start":
            _end_lost(workspace, sessions, ring)
    if sessions != file.read():
        file.write(sessions)
    return more


def _outside_gaps(workspace: Workspace, rings: list[Ring]) -> list[Ring]:
    """A host that is running when its hooks are removed may go on calling them."""
    if InstalledHooks(workspace).were_ever_set_up() and unhooked.Setups(workspace).is_empty:
        from cairn.sessions import hook_changes

        hook_changes.adopt_earlier_setup(workspace)
    setups = unhooked.Setups(workspace)
    for ring in rings:
        if ring.for_user:
            setups.note_unasked(ring.agent, ring.time)
    for agent in {ring.agent for ring in rings if ring.event == "start"}:
        # Hooks can also come back unannounced, as with a checkout of the team's settings.
        if setups.is_removed(agent) and unhooked.hooks_would_run(workspace, agent):
            setups.note(agent, removed=False)
    return [ring for ring in rings if not setups.is_removed(ring.agent)]


class _Follower:
    """One round for one session. `watched` says how far it got, also if the transcript could not be read."""

    def __init__(self, workspace: Workspace, watched: Watched) -> None:
        self._workspace = workspace
        self._defaults: Context = {"session": watched.session, "branch": watched.branch, "cwd": watched.root}
        self._host = hosts.host(watched.agent)
        self.watched = watched

    def follow(self, rings: list[Ring]) -> bool:
        """Returns whether there is more to read."""
        try:
            return self._read(rings)
        except (PermissionError, FileNotFoundError, IsADirectoryError, UnreadableError) as error:
            self._workspace.warn(f"cannot read a transcript: {describe(error)}")
            self.watched = self.watched._replace(size=self.watched.present_size(), live=self.watched.is_running())
            return False

    def _read(self, rings: list[Ring]) -> bool:
        from cairn.sessions import reminder
        from cairn.sessions.transcripts import Transcript

        transcript = Transcript(self._workspace, self.watched.agent, self.watched.transcript_path, self._defaults)
        size = self.watched.present_size()
        was_live = self.watched.live
        on_disk = os.path.isfile(transcript.path) and size > 0
        if rings and self.watched.path:
            transcript.hear(rings)
        if rings:  # for hosts whose transcripts do not follow the branch; the others overwrite it at once
            transcript.turns.context["branch"] = self.watched.branch
        for ring in rings:
            if self._host.is_undated and ring.prompt:
                undated.note_prompt(ring.prompt, ring.time, transcript.turns.context)
        new, more = transcript.read_chunk() if on_disk else ([], False)
        is_legible = self._host.writes_late or (on_disk and transcript.tally.understood > 0 and transcript.has_begun())
        for ring in rings:
            new += self._from_ring(transcript, ring, is_legible, more)
        if not more and self.watched.has_died():
            new += self._killed(transcript)
        transcript.save(new)
        if self._has_said_all(transcript, rings, was_live):
            transcript.stop_hearing()
        if on_disk and not more:
            more = self._read_subagents(transcript)
        if rings or was_live != self.watched.live:
            has_stopped = bool(rings) and rings[-1].event == "stop" and self.watched.live and not more
            reminder.settle(self._workspace, transcript, self.watched.session, rings[-1] if has_stopped else None)
        self.watched = self.watched._replace(size=watching.PARTLY_READ if more else size)
        return more

    def _has_said_all(self, transcript: "Transcript", rings: list[Ring], was_live: bool) -> bool:
        if self.watched.live:
            return False
        has_rung_its_end = bool(rings) and rings[-1].event == "end"
        if self._host.writes_late and (has_rung_its_end or not was_live):
            return bool(transcript.turns.context.get("time", 0) >= self.watched.seen)
        return bool(rings) or was_live

    def _read_subagents(self, parent: "Transcript") -> bool:
        from cairn.sessions.transcripts import Transcript

        more = False
        for path in hosts.host(parent.agent).subagent_transcripts(parent.path):
            subagent = Transcript(self._workspace, parent.agent, path, self._defaults, parent.turns.context)
            if path.suffix == ".jsonl" and path.is_file() and subagent.tally.offset != path.stat().st_size:
                new, has_more = subagent.read_chunk()
                subagent.save(new)
                more |= has_more
        return more

    def _from_ring(self, transcript: "Transcript", ring: Ring, is_legible: bool, more: bool) -> Iterator[Event]:
        turns = transcript.turns
        turn = f"{self.watched.session} {ring.turn or ring.time}"
        if ring.event != "end" and not self.watched.live:
            self.watched = self.watched._replace(live=True)
            yield _start(self._workspace, self.watched, ring.time)
        if ring.headless is not None:
            turns.context["headless"] = ring.headless
        if is_legible:
            turns.books.pop("announced", None)
        elif ring.event == "prompt" and _is_under_way(turn, transcript):
            yield from _unannounced_request(transcript)
            turns.context["time"] = ring.time
            if not transcript.tally.offset:
                typed = Step("aside", f"{turn} {ring.time}", ring.prompt, status="typed", key="hook")
                yield from transcript.feed([typed])
        elif ring.prompt and (ring.event == "prompt" or "announced" not in turns.books):
            # The transcript may only be late, so the payload stands in for it once the turn is over.
            yield from _unannounced_request(transcript)
            turns.books["announced"] = [turn, ring.prompt, ring.time]
        if ring.event in ("stop", "failure", "end"):
            yield from _unannounced_request(transcript)
            for record in ring.records:
                yield from transcript.take(record)
        if ring.event == "stop" and not more and not unhooked.is_leaving_out(turns.context):
            yield from turns.reply_from_hook(ring.reply, ring.time, turn)
        if ring.event == "end":
            self.watched = self.watched._replace(live=False)
            yield _end(self._workspace, self.watched, ring.time, ring.reason[:_REASON_CHARACTERS])

    def _killed(self, transcript: "Transcript") -> Iterator[Event]:
        yield from _unannounced_request(transcript)
        last_activity = max(transcript.turns.context.get("time") or 0, self.watched.seen)
        yield _end(self._workspace, self.watched, last_activity + _DYING_TIME, "killed")
        self.watched = self.watched._replace(live=False)


def _is_under_way(turn: str, transcript: "Transcript") -> bool:
    """The prompt's hook also rings for what is typed during a turn, and names that turn."""
    books = transcript.turns.books
    return turn == books["turn"].get("id") or turn in books.get("announced", [])[:1]


def _unannounced_request(transcript: "Transcript") -> Iterator[Event]:
    announced = transcript.turns.books.pop("announced", None)
    if announced and not transcript.has_begun():
        turn, prompt, moment = announced
        if hosts.host(transcript.agent).is_undated:
            turn = undated.request_id(prompt, transcript.turns.context, undated.FROM_HOOKS)
        transcript.turns.context["time"] = moment
        yield from transcript.feed([Step("request", turn, prompt)])


def _end_lost(workspace: Workspace, sessions: dict[str, Watched], start: Ring) -> None:
    """With no process to watch, the next start in the same worktree is the only sign that a session has gone."""
    from cairn.sessions.transcripts import Transcript

    for key, watched in sessions.items():
        is_other = watched.session != start.session and watched.root == start.root
        is_earlier = watched.seen < start.time or clock.is_ahead(watched.seen)
        if is_other and is_earlier and watched.is_unwatchable:
            transcript = Transcript(workspace, watched.agent, watched.transcript_path, {"session": watched.session})
            ended = _end(workspace, watched, start.time - 1, "lost")
            transcript.save([*_unannounced_request(transcript), ended])
            sessions[key] = watched._replace(live=False)


def _start(workspace: Workspace, watched: Watched, moment: int) -> Event:
    place = payloads.Start(watched.machine, os.path.basename(watched.root), watched.machine_id)
    return _marker(workspace, watched, "start", moment).with_payload(place)


def _end(workspace: Workspace, watched: Watched, moment: int, reason: str) -> Event:
    return _marker(workspace, watched, "end", moment).with_payload(payloads.End(reason))


def _marker(workspace: Workspace, watched: Watched, kind: str, moment: int) -> Event:
    from cairn.sessions.turns import label

    return Event(
        events.derived_id(watched.agent, f"{watched.session} {moment}", kind),
        kind,
        moment,
        author=workspace.repo.author,
        agent=watched.agent,
        session=label(watched.session),
        branch=watched.branch or None,
        captured=True,
    )
