"""Read transcripts on request: named ones, or all that this project has."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cairn.base import clock, text
from cairn.clone.installed_hooks import InstalledHooks
from cairn.context.events import Event
from cairn.hosts import zstd_files
from cairn.hosts.contract import Context, UnreadableError
from cairn.sessions import (
    contents,
    discovery,
    hook_changes,
    identifying,
    private_times,
    rereading,
    unhooked,
    unrecorded,
    watching,
)
from cairn.sessions.discovery import Found, Skipped
from cairn.sessions.transcripts import Transcript
from cairn.sessions.watching import Watched
from cairn.workspace import Workspace

_REST_SECONDS = 120
_STORED_WEIGHT = 100_000
_EXCLUDED = (
    "started in a folder that is or was excluded",
    "name a transcript or run `cairn capture session --all`; cairn cannot tell which ran there with CAIRN_OFF",
)


@dataclass
class Read:
    transcripts: int = 0
    events: int = 0
    broken: int = 0
    too_long: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    # The sessions of which something was left out, because it was said without hooks.
    unhooked: set[str] = field(default_factory=set)
    unrecorded: set[str] = field(default_factory=set)  # or because cairn was paused or off

    def add_omissions(self, transcript: Transcript, is_subagent: bool) -> None:
        context = transcript.turns.context
        self.broken += transcript.tally.broken
        self.too_long += transcript.tally.too_long
        if not is_subagent and unhooked.has_left_out_everything(context):
            self.transcripts -= 1
        if unrecorded.has_left_out(context):
            self.unrecorded.add(context["session"])
        elif unhooked.has_left_out(context):
            self.unhooked.add(context["session"])

    def omissions(self) -> Iterator[tuple[str, str]]:
        """What was not taken in, each with the next step."""
        if self.unhooked:
            yield unhooked.explained(len(self.unhooked))
        if self.unrecorded:
            yield unrecorded.explained(text.count(len(self.unrecorded), "session"))
        yield from discovery.explained(self.skipped)
        if self.broken or self.too_long:
            lines = f"{text.count(self.broken, 'broken line')} and {self.too_long:,} over the limit of 64 MiB"
            yield f"skipped {lines}", "the rest of each transcript was read"


class _Source(NamedTuple):
    agent: str
    path: Path
    defaults: Context
    named: bool
    is_subagent: bool = False


def read_files(
    workspace: Workspace, paths: list[Path] | None, progress: Callable[[int, int], None], everything: bool = False
) -> Read:
    """Read the named transcripts wherever they were recorded or, for None, this project's.

    `everything` adds all of this project's to the named ones. Only it or a name takes in a time without hooks, or a
    session from an excluded folder.
    """
    hook_changes.adopt_earlier_setup(workspace)
    private_times.remember(workspace)
    result = Read()
    sources = [_named(workspace, path) for path in paths or ()]
    if everything or paths is None:
        found, result.skipped = discovery.survey(workspace)
        wanted = [transcript for transcript in found if everything or not _is_followed_by_hooks(workspace, transcript)]
        for each in wanted:
            if not everything and _is_excluded(workspace, each):
                result.skipped.append(Skipped(each.agent, zstd_files.on_disk(each.path), *_EXCLUDED))
            else:
                sources.append(_discovered(workspace, each))
    result.transcripts = len(sources)
    sources += _subagents(sources, result.skipped)
    weights = {source.path: _weight(source.path) for source in sources}
    total = sum(weights[source.path] for source in sources)
    done = 0
    parents: dict[tuple[str, str], Context] = {}
    # A subagent's steps count if its session's turn did, so that is read first.
    for source in sorted(sources, key=lambda source: source.is_subagent):
        session = source.agent, source.defaults["session"]
        parent = parents.get(session) if source.is_subagent else None
        try:
            for transcript, added in _chunks(workspace, source, parent, is_asked_for=everything or source.named):
                result.events += added
                progress(done + min(transcript.tally.offset, weights[source.path]), total)
        except UnreadableError as error:
            result.skipped.append(Skipped.of(source.agent, source.path, error))
            result.transcripts -= not source.is_subagent
            continue
        finally:
            done += weights[source.path]
        result.events += rereading.of_one(workspace, source.path)
        result.add_omissions(transcript, source.is_subagent)
        if not source.is_subagent:
            parents[session] = transcript.turns.context
    contents.let_go()
    return result


def _is_excluded(workspace: Workspace, found: Found) -> bool:
    """Once its folder is let in again, a session that hooks have heard is read as far as they did."""
    exclusion = identifying.exclusion_of(workspace, found.agent, found.path, found.opening.get("cwd"))
    if exclusion.holds and found.agent not in InstalledHooks(workspace).names():
        return True
    return exclusion.has_ever_held and not unhooked.Marks(workspace, found.agent, found.path).has_taken_any


def _is_followed_by_hooks(workspace: Workspace, found: Found) -> bool:
    """They tell of a turn only when it ends, so in the host's store it would look like one without hooks."""
    if not contents.is_stored(found.path):
        return False
    watched = watching.file(workspace).read().get(watching.key(found.agent, found.opening["session"]))
    return watched is not None and watched.is_running()


def _weight(path: Path) -> int:
    """Its share of the progress, known without unpacking it."""
    return _STORED_WEIGHT if contents.is_stored(path) else zstd_files.on_disk(path).stat().st_size


def _chunks(
    workspace: Workspace, source: _Source, parent: Context | None, is_asked_for: bool
) -> Iterator[tuple[Transcript, int]]:
    """Read to the end, giving up the lock after each chunk. Yields the transcript and how many events were new."""
    contents.opened(source.path).close()  # unpacking can take a while, and needs no lock
    more = True
    while more:
        with workspace.locked():
            transcript = Transcript(workspace, source.agent, source.path, source.defaults, parent)
            if is_asked_for:
                transcript.release()
                is_asked_for = False  # once is enough
            new, more = transcript.read_chunk()
            if not more:
                new += _finish(workspace, transcript, source.named)
            added = transcript.save(new)
        yield transcript, added


def _named(workspace: Workspace, path: Path) -> _Source:
    path = zstd_files.plain_name(path.resolve()) if path.is_file() else path
    agent, opening = identifying.identify(path)
    foreign = not identifying.is_ours(workspace, opening.get("cwd", str(workspace.repo.root)))
    defaults = discovery.surroundings(workspace, agent, path, opening) | {"foreign": foreign}
    return _Source(agent, path.resolve(), defaults, named=True)


def _discovered(workspace: Workspace, found: Found) -> _Source:
    defaults = discovery.surroundings(workspace, found.agent, found.path, found.opening)
    return _Source(found.agent, found.path, defaults, named=False, is_subagent=bool(found.opening.get("subagent")))


def _subagents(sources: list[_Source], skipped: list[Skipped]) -> list[_Source]:
    """Those that cannot be read are added to `skipped`."""
    subagents = []
    for source in sources:
        for path in discovery.subagent_files(source.agent, source.path):
            obstacle = discovery.unreadable(source.agent, path)
            if obstacle is None:
                subagents.append(source._replace(path=path, is_subagent=True))
            elif obstacle not in skipped:
                skipped.append(obstacle)
    return subagents


def _finish(workspace: Workspace, transcript: Transcript, named: bool) -> list[Event]:
    """Keep watching a transcript that may still grow, and settle one that will not."""
    context = transcript.turns.context
    file = watching.file(workspace)
    key = watching.key(transcript.agent, context["session"])
    watched = file.read().get(key) or Watched(transcript.agent, context["session"], seen=0)
    if watched.live or context.get("subagent"):
        return []
    still_seconds = time.time() - contents.changed_ns(transcript.path) / 1e9
    if still_seconds < watching.WATCH_SECONDS and contents.is_plain(transcript.path):
        size = contents.size(transcript.path)
        file.set(key, watched._replace(path=str(transcript.path), size=size, seen=clock.now()))
    if named or still_seconds > _REST_SECONDS or _is_an_old_document(transcript):
        return transcript.at_rest()
    return []


def _is_an_old_document(transcript: Transcript) -> bool:
    """Nothing watches one for its end, and a copy is dated anew, so its last record tells."""
    is_document = contents.is_converted(transcript.path) and not contents.is_stored(transcript.path)
    last = transcript.turns.context.get("time") or clock.now()
    return is_document and clock.now() - last > _REST_SECONDS * clock.SECOND
