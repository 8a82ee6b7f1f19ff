"""Make this clone agree with its tombstones. It is idempotent, so catch-up finishes a purge that was killed."""

import contextlib
import re
import shutil
from collections.abc import Iterable, Iterator
from functools import partial

from cairn import hosts, limits, text, tombstones
from cairn.capture import backup
from cairn.context import scrub as log_scrub
from cairn.errors import CairnError
from cairn.git import refs
from cairn.git.records import Entry, Files
from cairn.git.repo import Repo
from cairn.memory import directory, notation, scrub
from cairn.memory.privacy import Privacy
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.statefile import replace_file
from cairn.tombstones import Purged
from cairn.workspace import Workspace


def due(workspace: Workspace) -> bool:
    return workspace.state("purging").path.exists()


def begin(workspace: Workspace, stones: Files) -> None:
    """Add tombstones and enforce them."""
    with workspace.locked():
        for memory in workspace.memories():
            # So that an edit made since the last snapshot is known for a descendant of what is purged.
            with contextlib.suppress(CairnError):
                if memory.latest():
                    memory.capture("auto")
        workspace.state("purging").write({})
        tombstones.add(workspace.repo, stones)
        enforce(workspace)


def doomed_files(workspace: Workspace, purged: Purged) -> list[str]:
    """The current memory files that these tombstones take."""
    found = []
    for memory in workspace.memories() if purged.blobs else ():
        if not (latest := memory.latest()):
            continue
        latest = (memory.has_directory() and memory.preview()) or latest
        history = History(workspace.repo, latest.commit, memory.ref)
        for _, edits in scrub.descendants(workspace.repo, history, purged, Privacy(workspace)):
            purged |= edits
        found += [path for path, entry in memory.files(history.tip).items() if scrub.is_purged(path, entry, purged)]
    return found


def bury(workspace: Workspace, found: Iterable[tuple[Snapshot | None, Purged]]) -> Files:
    """Tombstones for what was found in snapshots: one for the team with what it has seen, and one with the rest."""
    repo, shared, private = workspace.repo, Purged(), Purged()
    for snapshot, purged in found:
        if snapshot and snapshot.published == "team":
            shared |= purged
        else:
            private |= purged
    told = tombstones.read(repo, tombstones.for_team(tombstones.local_stones(repo)))
    return tombstones.carve(repo, shared - told) | tombstones.carve(
        repo, private - shared - workspace.purged(), private=True
    )


def enforce(workspace: Workspace) -> None:
    repo = workspace.repo
    with workspace.locked():
        for memory in workspace.memories():
            memory.recover()
        before = repo.refs(refs.ROOT)
        privacy = Privacy(workspace)
        histories = {ref: history for ref in before if (history := _history(repo, ref, before[ref]))}
        edits = (each for h in histories.values() for each in scrub.descendants(repo, h, workspace.purged(), privacy))
        tombstones.add(repo, bury(workspace, edits))
        purged = workspace.purged()
        for memory in workspace.memories():
            _clean_directory(memory, purged)
        for ref in before:
            if ref in histories or ref.endswith("/context"):
                refs.update(repo, ref, partial(_rewritten_tip, repo, ref, purged))
        # With the branch transport, git keeps its own tracking branches of the old history.
        for ref in repo.refs("refs/remotes/*/cairn/**"):
            refs.delete(repo, ref)
        _clear_caches(workspace)
        _drop_objects(workspace, list(before.values()), purged)
        backup.replace(workspace)
        workspace.state("purging").delete()


def rewritten(repo: Repo, ref: str, tip: str, purged: Purged) -> str:
    if history := _history(repo, ref, tip):
        return scrub.rewrite(repo, history, purged) or tip if purged.blobs or purged.lines else tip
    return log_scrub.rewrite(repo, tip, purged.events, ref) if ref.endswith("/context") else tip


def _rewritten_tip(repo: Repo, ref: str, purged: Purged, tip: str | None) -> str | None:
    return tip and rewritten(repo, ref, tip, purged)


def _history(repo: Repo, ref: str, tip: str) -> History | None:
    """Only for the hosts that we know: nothing else on a remote has been validated."""
    return History(repo, tip, ref) if any(ref.endswith(f"/memory/{agent}") for agent in hosts.NAMES) else None


def _clean_directory(memory: Memory, purged: Purged) -> None:
    if not (purged.blobs or purged.lines) or not memory.has_directory():
        return
    if memory.host.memory_spans_projects and not memory.latest():
        return
    root = memory.directory
    live = directory.store(memory.repo, root, directory.scan(root))
    kept = scrub.without_purged(memory.repo, live, purged)
    for path, entry in live.items():
        if path not in kept:
            (root / path).unlink(missing_ok=True)
        elif kept[path] != entry:
            replace_file(root / path, memory.repo.objects.blob(kept[path].oid))


def _clear_caches(workspace: Workspace) -> None:
    repo = workspace.repo
    workspace.log.index.delete()
    # Reading the transcripts again adds nothing, and their saved state can hold a turn's last words.
    shutil.rmtree(repo.state_dir / "transcripts", ignore_errors=True)
    shutil.rmtree(repo.common_dir / "logs" / refs.ROOT, ignore_errors=True)
    for ref in repo.refs(refs.ROOT) if repo.uses_reftable else ():
        repo.attempt("reflog", "expire", "--expire=now", "--expire-unreachable=now", ref)


def _drop_objects(workspace: Workspace, old_tips: list[str], purged: Purged) -> None:
    """Delete the objects that only the old history held. The user's own unreachable objects are not ours to prune."""
    repo = workspace.repo
    old, new = (
        set(
            repo.read(
                "rev-list", "--objects", "--no-object-names", "--stdin", stdin="".join(f"{tip}\n" for tip in tips)
            ).split()
        )
        for tips in (old_tips, repo.refs(refs.ROOT).values())
    )
    doomed = (old | set(_strays(workspace, purged))) - new
    for is_last_try in (False, True):
        if not _any_stored(repo, doomed):
            return
        # A repack sets unreachable objects loose, where they can be deleted one by one.
        if is_last_try and repo.ask("repack", "-A", "-d", "-l", "-q") is None:
            workspace.warn("packed copies of the purged content stay on this disk until `git gc --prune=now`")
        unreachable = (line.split()[0] for line in (repo.ask("prune", "--dry-run", "--expire=now") or "").splitlines())
        for oid in doomed.intersection(unreachable):
            (repo.common_dir / "objects" / oid[:2] / oid[2:]).unlink(missing_ok=True)


def _strays(workspace: Workspace, purged: Purged) -> Iterator[str]:
    """Copies that no ref holds any more: from a dry run, a push that failed, or a remote's earlier history."""
    repo, privacy = workspace.repo, Privacy(workspace)
    listing = repo.attempt("fsck", "--connectivity-only", "--unreachable", "--no-progress").stdout.decode(
        errors="replace"
    )
    for oid in re.findall(r"^unreachable blob (\w+)", listing, re.MULTILINE):
        if oid in purged.blobs:
            yield from (oid, privacy.masked(Entry(oid)).oid)
        elif repo.objects.size(oid) <= limits.BATCH_BYTES and (content := text.as_text(repo.objects.blob(oid))):
            ids = map(
                "".join, re.findall(r'^\{"id": ?"(\w{32})", ?"kind": ?"(?!stub)|"copy": ?"(\w{32})"', content, re.M)
            )
            lines = map(tombstones.digest, notation.entries(content)) if purged.lines else ()
            if not purged.events.isdisjoint(ids) or not purged.lines.isdisjoint(lines):
                yield oid


def _any_stored(repo: Repo, oids: set[str]) -> bool:
    listing = repo.read("cat-file", "--batch-check=%(objectname)", "--batch-all-objects", "--unordered") if oids else ""
    return any(found[0] in oids for found in re.finditer(r"\w+", listing))
