"""Take purged events out of a log."""

import re
from collections.abc import Iterator

from cairn.base import clock
from cairn.context import attachments, batches, events
from cairn.git.records import Entry, Files, with_trailers
from cairn.git.repo import Repo

_ID = re.compile(rb"[0-9a-f]{32}")


def holds_purged(repo: Repo, tip: str, purged: frozenset[str], origin: str, within: Files | None) -> bool:
    """In the batches `within`, or in any."""
    searched = batches.all_in(repo, batches.tree_of(repo, tip, origin)) if within is None else within
    return any(_scrubbed_batches(repo, searched, purged))


def rewrite(repo: Repo, tip: str, purged: frozenset[str], origin: str) -> str:
    """The same log with stubs for the purged events; `tip` itself if it has none.

    The result is one commit. The tip holds every event with its own date and author, so older commits add only copies.
    """
    if not purged:
        return tip
    tree = batches.tree_of(repo, tip, origin)
    changes: dict[str, Entry | None] = {
        path: Entry(repo.objects.write_blob(content))
        for path, content in _scrubbed_batches(repo, batches.all_in(repo, tree), purged)
    }
    if not changes:
        return tip
    if folder := repo.objects.listing(tree).get(attachments.FOLDER):
        for name in purged.intersection(repo.objects.listing(folder.oid)):
            changes[f"{attachments.FOLDER}/{name}"] = None
    return repo.objects.write_commit(
        repo.objects.write_tree(changes, tree), (), repo.author, clock.now(), with_trailers("Log")
    )


def _scrubbed_batches(repo: Repo, searched: Files, purged: frozenset[str]) -> Iterator[tuple[str, bytes]]:
    wanted = {event_id.encode() for event_id in purged}
    for path, entry in searched.items():
        lines = batches.lines(repo, path, entry)
        if wanted.isdisjoint(_ID.findall(b"\n".join(lines))):
            continue
        kept = [_scrubbed(line, purged) for line in lines]
        if kept != lines:
            yield path, b"\n".join(kept) + b"\n"


def _scrubbed(line: bytes, purged: frozenset[str]) -> bytes:
    try:
        event = events.from_line(line)
    except ValueError:
        return line
    return events.to_line(event.stub()) if event.is_among(purged) else line
