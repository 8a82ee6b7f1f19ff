"""Keep the index's findings up to date with the log and with git. Each source is read once."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

from cairn.base import clock, text
from cairn.context import events, payloads
from cairn.context.events import Event, by_time
from cairn.context.index import findings
from cairn.context.log import Log
from cairn.context.query import Query
from cairn.git import history, provenance
from cairn.git.records import Commit
from cairn.git.repo import Repo
from cairn.knowledge import excerpts

_SAID = ("request", "plan", "approval", "reply")


def read_sessions(log: Log) -> None:
    findings.update(log.index, excerpts.RULES, (*_SAID, "proposal"), partial(_of_session, log))


def read_commits(log: Log, repo: Repo, oids: Sequence[str]) -> None:
    if unread := findings.unread_commits(log.index, oids):
        findings.add_commits(log.index, unread, _of_commits(repo, unread))


def _of_session(log: Log, session: str, since: int, earlier: Sequence[Event]) -> Iterator[Event]:
    """Its findings from the turn that was under way at `since`. `earlier` are those that it has already."""
    from cairn.knowledge import from_turns, guesses

    in_session = Query(session=session, captured=True)
    opening = log.latest(in_session._replace(kinds=("request",), until=since, within_turns=False))
    rest = in_session._replace(since=opening.time if opening else 0)
    said = sorted([*log.select(rest._replace(kinds=_SAID)), *log.committing(session, rest.since)], key=by_time)
    known = list(earlier)
    for turn, end in _turns([event for event in said if not event.abridged]):
        for found in from_turns.read(log, turn, end):
            if not _repeats(found, known):
                known.append(found)
                yield guesses.with_overtaken(log, found, known)
    yield from filter(None, map(from_turns.of_proposal, log.select(rest._replace(kinds=("proposal",)))))


def _turns(said: list[Event]) -> Iterator[tuple[list[Event], int]]:
    """Each with the time at which it ends."""
    openings = [number for number, event in enumerate(said) if event.kind == "request" and not event.within]
    for start, stop in itertools.pairwise(sorted({0, *openings, len(said)})):
        yield said[start:stop], said[stop].time - 1 if stop < len(said) else clock.FOREVER


def _repeats(found: Event, known: Sequence[Event]) -> bool:
    """Agents retell a cause in each later summary."""
    from cairn.knowledge import likeness

    if found.payload(payloads.Finding).signal != "cause" or any(other.id == found.id for other in known):
        return False
    own = likeness.words(found.text)
    for other in known:
        if likeness.are_about_other_files(found, other):
            continue
        # A later reply may correct a cause in much the same words, but one reply does not correct itself.
        is_repeat = likeness.overlaps if other.marks.quotes == found.marks.quotes else likeness.retells
        if other.kind == "lesson" and is_repeat(own, likeness.words(other.why or other.text)):
            return True
    return False


def _of_commits(repo: Repo, oids: Sequence[str]) -> list[Event]:
    telling = [commit for commit in history.lookup(repo, oids).values() if _may_tell(commit)]
    if not telling:
        return []
    from cairn.base import masking
    from cairn.knowledge import from_turns

    paths = provenance.changed_by(repo, [commit.oid for commit in telling])
    found = []
    for commit in telling:
        source = Event(events.derived_id("git", commit.oid, "commit"), "commit", commit.time, author=commit.author)
        files = [text.well_formed(path) for path in paths.get(commit.oid, [])]
        if finding := from_turns.of_commit(masking.clean(commit.message), source, files):
            found.append(finding._replace(head=commit.oid).without("quotes"))
    return found


def _may_tell(commit: Commit) -> bool:
    return "\n\n" in commit.message and len(commit.parents) < 2 and "[bot]" not in commit.author
