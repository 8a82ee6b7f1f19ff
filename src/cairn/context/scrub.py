"""Take purged events out of a log."""

import re

from cairn import clock
from cairn.context import attachments, batches, events
from cairn.git.records import Entry, Files, with_trailers
from cairn.git.repo import Repo

_ID = re.compile(rb"[0-9a-f]{32}")


def rewrite(repo: Repo, tip: str, purged: frozenset[str], origin: str, within: Files | None = None) -> str:
    """The same log with stubs for the purged events; `tip` itself if it has none, or none in the batches `within`.

    The result is one commit. The tip holds every event with its own date and author, so older commits add only copies.
    """
    tree = batches.tree_of(repo, tip, origin)
    wanted = {each.encode() for each in purged}
    changes: dict[str, Entry | None] = {}
    for path, entry in (batches.all_in(repo, tree) if within is None else within).items() if wanted else ():
        lines = batches.lines(repo, path, entry)
        if wanted.isdisjoint(_ID.findall(b"\n".join(lines))):
            continue
        if (kept := [_scrubbed(line, purged) for line in lines]) != lines:
            changes[path] = Entry(repo.objects.write_blob(b"\n".join(kept) + b"\n"))
    if not changes:
        return tip
    if folder := repo.objects.listing(tree).get(attachments.FOLDER):
        changes |= {
            f"{attachments.FOLDER}/{name}": None for name in purged.intersection(repo.objects.listing(folder.oid))
        }
    return repo.objects.write_commit(
        repo.objects.write_tree(changes, tree), (), repo.author, clock.now(), with_trailers("Log")
    )


def _scrubbed(line: bytes, purged: frozenset[str]) -> bytes:
    try:
        event = events.from_line(line)
    except ValueError:
        return line
    return events.to_line(event.stub()) if event.is_among(purged) else line
