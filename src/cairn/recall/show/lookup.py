"""Which one thing a name means."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from cairn.base import clock, ids, text
from cairn.base.errors import CairnError, NotFoundError
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.context.sessions import Session
from cairn.git import history, records
from cairn.git.records import Commit
from cairn.recall import why
from cairn.recall.show import commits, memories, notes, sessions
from cairn.recall.show.shown import Shown
from cairn.workspace import Workspace

_MOST_CHOICES = 8
_CHOICE_CHARACTERS = 40
_HEX = re.compile(r"[0-9a-f]{1,40}")


class Match(NamedTuple):
    id: str
    label: str  # what it is
    open: Callable[[], Shown]


def show(workspace: Workspace, name: str, everything: bool) -> Shown:
    """An id or a revision wins over a path, which can be written `./PATH`."""
    if matches := _by_id(workspace, text.well_formed(name), everything):
        return _only(name, matches).open()
    if memory_file := memories.file(workspace, name):
        return memory_file
    if _is_tracked(workspace, name):
        return Shown("file", why.explain(workspace, name))
    raise NotFoundError(
        f"no note, session, snapshot, commit or memory file is called {name}",
        "`cairn search` finds notes and memory, and `cairn why` explains code",
    )


def _by_id(workspace: Workspace, name: str, everything: bool) -> list[Match]:
    """As in git, a ref's name wins over an abbreviated id."""
    abbreviation = name.removesuffix("…") or name  # a pointer cuts a very long id
    prefix = abbreviation.lower()
    in_sessions = list(_sessions(workspace, abbreviation, everything))
    if exact := [match for match in in_sessions if match.id == name]:
        return exact
    commit = _revision(workspace, name)
    if commit and not commit.oid.startswith(prefix):
        return [_commit(workspace, commit)]
    matches = in_sessions
    if _HEX.fullmatch(prefix):
        matches += [*_events(workspace, prefix), *_snapshots(workspace, prefix), *_commits(workspace, prefix)]
    return [match for match in matches if match.id.lower() == prefix] or matches


def _only(name: str, matches: list[Match]) -> Match:
    if len(matches) == 1:
        return matches[0]
    names = [match.id for match in matches]
    choices = [f"{ids.choice(match.id, names)} ({match.label})" for match in matches[:_MOST_CHOICES]]
    if len(matches) > _MOST_CHOICES:
        choices.append("others")
    raise CairnError(f"the id {name} is ambiguous: it could be {text.one_of(choices)}", "give more of it")


def _label(kind: str, about: str) -> str:
    return text.clip(text.one_line(f"{kind} {about}"), _CHOICE_CHARACTERS)


def _sessions(workspace: Workspace, abbreviation: str, everything: bool) -> Iterator[Match]:
    log = workspace.log
    names = log.sessions_in_any_case(abbreviation)
    # OpenCode's ids may differ only in case.
    for name in [name for name in names if name.startswith(abbreviation)] or names:
        if last := log.latest(Query(session=name)):  # none, if all of it is forgotten
            label = _label("session", f"of {clock.local(last.time)}")
            yield Match(name, label, partial(sessions.story, workspace, Session(log, name), everything))


def _events(workspace: Workspace, prefix: str) -> Iterator[Match]:
    for event in notes.starting_with(workspace, prefix, _MOST_CHOICES + 1):
        yield Match(event.id, _label(event.kind, event.text), partial(_open_event, workspace, event))


def _open_event(workspace: Workspace, event: Event) -> Shown:
    """The record of a commit stands for the commit, where this clone has that."""
    if event.kind == "commit" and event.commit and (commit := _revision(workspace, event.commit)):
        return commits.commit(workspace, commit)
    return notes.note(workspace, event)


def _snapshots(workspace: Workspace, prefix: str) -> Iterator[Match]:
    for memory in workspace.memories():
        for snapshot in memory.history().listing():
            if snapshot.id.startswith(prefix):
                label = _label("snapshot", snapshot.message)
                yield Match(snapshot.id, label, partial(memories.snapshot, memory, snapshot))


def _commits(workspace: Workspace, prefix: str) -> Iterator[Match]:
    """A teammate's commit may be known here only by its record."""
    found = {}
    for commit in history.starting_with(workspace.repo, prefix):
        if not records.is_cairns(commit):
            found[commit.oid] = _commit(workspace, commit)
    for event in workspace.log.about_commits_starting_with(prefix, _MOST_CHOICES + 1):
        if event.commit and event.commit not in found:
            label = _label("commit", event.text)
            found[event.commit] = Match(event.commit, label, partial(_open_event, workspace, event))
    yield from found.values()


def _commit(workspace: Workspace, commit: Commit) -> Match:
    label = _label("commit", history.shown_subject(commit))
    return Match(commit.oid, label, partial(commits.commit, workspace, commit))


def _revision(workspace: Workspace, name: str) -> Commit | None:
    """Only of the code: cairn's own commits name what may have been forgotten since."""
    oid = workspace.repo.find_commit(name)
    commit = history.lookup(workspace.repo, [oid]).get(oid) if oid else None
    return commit if commit and not records.is_cairns(commit) else None


def _is_tracked(workspace: Workspace, name: str) -> bool:
    repo = workspace.repo
    try:
        path = repo.relative(name)
    except CairnError:
        return False
    return path in history.blobs_at(repo, "HEAD", [path])
