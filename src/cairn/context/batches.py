"""The tree of a context ref: events in batch blobs. Local and published logs share this layout."""

import os
import time
from collections.abc import Callable, Iterable, Iterator

from cairn.base import clock, limits
from cairn.base.errors import DamagedError, LimitError
from cairn.context import attachments, events
from cairn.context.events import Event
from cairn.git.records import Entry, Files, split_trailers, with_trailers
from cairn.git.repo import Repo

FOLDER = "log"
_TARGET_BYTES = 512 * 1024
Listed = Iterator[tuple[str, Entry]]  # as `progress.counted` gives them


def tree_of(repo: Repo, commit: str | None, origin: str) -> str | None:
    """The commit's tree, provided that its format is one that this version reads."""
    if commit is None:
        return None
    if repo.objects.size(commit) > limits.EVENT_BYTES:
        raise LimitError(f"{origin} has a commit over the limit of 1 MiB", "check who wrote it")
    found = repo.objects.commit(commit)
    split_trailers(found.message, origin)
    return found.tree


def is_batch(path: str) -> bool:
    return path.startswith(f"{FOLDER}/") and path.endswith(".jsonl")


def added(repo: Repo, old_tree: str | None, new_tree: str | None) -> Files | None:
    """The batches that the new tree adds, or None when it is not simply the old tree and more."""
    try:
        return _added(repo, old_tree, new_tree)
    except DamagedError:
        if old_tree is None:
            raise
        return None  # the old tree was pruned; if it is the new one that is damaged, reading all of it will say so


def _added(repo: Repo, old_tree: str | None, new_tree: str | None) -> Files | None:
    found: Files = {}
    for number, (path, old, new) in enumerate(repo.objects.diff(old_tree, new_tree)):
        if old or not new:
            return None
        if number >= limits.BATCHES:
            raise LimitError("the log is over the limit of a million batches", "check who wrote it")
        if is_batch(path):
            found[path] = new
    return found


def all_in(repo: Repo, tree: str | None) -> Files:
    return added(repo, None, tree) or {}


def lines(repo: Repo, path: str, entry: Entry) -> list[bytes]:
    content = repo.objects.blob_within(entry.oid, limits.BATCH_BYTES)
    if content is None:
        raise LimitError(f"{path} is over the limit of 16 MiB for a batch", "check who wrote it")
    return [line for line in content.split(b"\n") if line]


def read(
    repo: Repo, batches: Files | Listed, on_damage: Callable[[DamagedError], None] | None = None
) -> Iterator[Event]:
    """The batches' events. A malformed line is an error, unless `on_damage` takes it."""
    return (event for event, _ in read_with_lines(repo, batches, on_damage))


def read_with_lines(
    repo: Repo, batches: Files | Listed, on_damage: Callable[[DamagedError], None] | None
) -> Iterator[tuple[Event, bytes]]:
    seen: set[str] = set()
    for path, entry in batches.items() if isinstance(batches, dict) else batches:
        if entry.oid in seen:
            continue
        seen.add(entry.oid)
        for number, line in enumerate(lines(repo, path, entry), 1):
            try:
                yield events.from_line(line), line
            except ValueError as error:
                damage = DamagedError(f"line {number} of {path} is malformed: {error}", "check who wrote it")
                if on_damage is None:
                    raise damage from None
                on_damage(damage)


def write(repo: Repo, new_events: Iterable[Event]) -> tuple[Files, int]:
    """Store events as blobs under names that cannot collide, and count them."""
    batches: Files = {}
    pending: list[bytes] = []
    size = total = 0
    pictures = attachments.Pictures(repo)

    def flush() -> None:
        name = time.strftime("log/%Y-%m/%d/%H/%M%S-", time.gmtime()) + os.urandom(8).hex() + ".jsonl"
        batches[name] = Entry(repo.objects.write_blob(b"\n".join(pending) + b"\n"))
        pending.clear()

    for event in new_events:
        line = events.to_line(event)
        if len(line) > limits.EVENT_BYTES:
            raise LimitError("an event is over the limit of 1 MiB", "shorten it")
        pending.append(line)
        batches |= pictures.entries(event)
        size += len(line)
        total += 1
        if size > _TARGET_BYTES:
            flush()
            size = 0
    if pending:
        flush()
    return batches, total


def commit_on(repo: Repo, parent: str | None, files: Files, origin: str) -> str:
    tree = repo.objects.write_tree(files, tree_of(repo, parent, origin))
    return repo.objects.write_commit(tree, (parent,) if parent else (), repo.author, clock.now(), with_trailers("Log"))
