"""The knowledge that stands: written notes, and the findings that nobody has kept or dropped."""

from collections.abc import Iterable, Sequence

from cairn.base import clock, ids
from cairn.base.errors import CairnError, NotFoundError
from cairn.context import forms, kinds
from cairn.context.events import Event
from cairn.context.index import findings
from cairn.context.index.findings import Wanted
from cairn.context.query import Query
from cairn.git import history
from cairn.knowledge import excerpts, reading, repeats
from cairn.workspace import Workspace

_RECENT_COMMITS = 1000
_COMMITS_OF_A_FILE = 200


def recent_commits(workspace: Workspace, paths: Sequence[str] = ()) -> list[str]:
    """Those whose messages are read: the latest on all branches, or the latest that changed the paths."""
    limit = _COMMITS_OF_A_FILE if paths else _RECENT_COMMITS
    return history.latest_ids(workspace.repo, history.ALL_CODE, limit, paths)


def catch_up(workspace: Workspace, commits: Sequence[str]) -> None:
    reading.read_sessions(workspace.log)
    reading.read_commits(workspace.log, workspace.repo, commits)


def found(workspace: Workspace, wanted: Wanted, with_private: bool = True) -> list[Event]:
    """Newest first."""
    log = workspace.log
    catch_up(workspace, wanted.commits)
    listed = findings.select(log.index, wanted)
    if not with_private or log.index.screen:
        listed = _with_open_sources(workspace, listed)
    if listed:
        listed = repeats.distinct(listed, findings.settled(log.index, wanted.until), pinned(workspace, wanted.until))
    # Git dates commits to the second, so its own order settles a tie.
    places = {oid: place for place, oid in enumerate(wanted.commits)}
    return sorted(listed, key=lambda finding: (-finding.time, places.get(finding.head or "", 0)))


def everything(workspace: Workspace, paths: Sequence[str] = (), with_candidates: bool = False) -> list[Event]:
    """From every branch: pinned, written, quoted and then candidates, each the newest first."""
    notes = workspace.log.select(Query(kinds.KNOWLEDGE, live=True))
    grades = (excerpts.QUOTED, excerpts.CANDIDATE) if with_candidates else (excerpts.QUOTED,)
    commits = recent_commits(workspace, paths)
    listed = [*notes, *found(workspace, Wanted(commits, grades))]
    if paths:
        changing = set(commits)
        listed = [event for event in listed if is_about(event, paths) or (event.grade and event.head in changing)]
    pins = pinned(workspace)
    return sorted(listed, key=lambda event: (event.id not in pins, event.grade == excerpts.CANDIDATE))


def is_about(event: Event, paths: Iterable[str]) -> bool:
    """A folder stands for the files in it, on either side."""
    return any(_is_within(named, path) or _is_within(path, named) for path in paths for named in event.files)


def _is_within(path: str, folder: str) -> bool:
    return folder in (path, ".") or path.startswith(folder + "/")


def pinned(workspace: Workspace, at: int = clock.FOREVER, with_private: bool = True) -> dict[str, list[Event]]:
    """The pins, by the id that each holds now: a pin passes to the note that replaces its own."""
    log = workspace.log
    pins = log.select(Query(("pin",), until=at, live=True, with_private=with_private))
    # The goal that comes next is another goal, and no new form of this one.
    goals = {note.id for note in log.get(pin.key or "" for pin in pins).values() if note.kind == "goal"}
    by_id: dict[str, list[Event]] = {}
    for pin in pins:
        for name in log.latest_forms(pin.key or "", at):
            if pin.key not in goals or name == pin.key:
                by_id.setdefault(name, []).append(pin)
    return by_id


def find(workspace: Workspace, abbreviation: str) -> Event:
    """A note, or a finding that stands."""
    try:
        event = forms.find(workspace.log, abbreviation)
        if event.kind != "proposal":
            return event
    except NotFoundError:
        pass
    prefix = abbreviation.strip().lower()
    wanted = Wanted(recent_commits(workspace), prefix=prefix)
    matching = found(workspace, wanted) if prefix else []
    if prefix and not matching:  # `why` and `--file` reach further back than the recent commits
        matching = found(workspace, wanted._replace(with_any_commit=True))
    if len(matching) > 1:
        names = ids.listed(finding.id for finding in matching[:4])
        raise CairnError(f"the id {abbreviation} is ambiguous ({names})", "give more of its digits")
    if matching:
        return matching[0]
    if prefix and findings.has(workspace.log.index, prefix):
        raise NotFoundError(f"{abbreviation} was kept, dropped or forgotten", "`cairn review` lists what is left")
    raise NotFoundError(f"no note has the id {abbreviation}", "`cairn search WORDS` finds one, with its id")


def _with_open_sources(workspace: Workspace, listed: list[Event]) -> list[Event]:
    """A finding is as private as its source, so it is shown only to a reader who may see all of that."""
    seen = workspace.log.get(source for finding in listed for source in findings.sources(finding))
    whole = {source.id for source in seen.values() if not source.abridged and not source.private}
    return [finding for finding in listed if whole.issuperset(findings.sources(finding))]
