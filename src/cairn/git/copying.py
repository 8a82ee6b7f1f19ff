"""Copy a ref's few new commits to a backup without git, whose push starts seven processes."""

from collections.abc import Mapping
from pathlib import Path

from cairn.base.errors import CairnError, LocalDamageError
from cairn.git import packing
from cairn.git.objects import Objects, RefLockedError
from cairn.git.records import TREE, Commit
from cairn.git.repo import Repo

_MOST_COMMITS = 20
_MOST_OBJECTS = 200  # each is a file, and is flushed
_MOST_LOOSE = 6700  # git's default for `gc.auto`, at which a push has it pack them


def fast_forward(repo: Repo, place: Path, tips: Mapping[str, str]) -> bool:
    """False if anything is out of the ordinary. A push then does the work, or says what is wrong."""
    if (place / "reftable").exists():  # libgit2 would write a loose ref that git never sees
        return False
    try:
        if packing.estimate_loose(place) > _MOST_LOOSE:
            return False
        copy = Objects(place)
        return all(_advance(repo.objects, copy, ref, tip) for ref, tip in tips.items())
    except (CairnError, OSError, RefLockedError):
        return False


def _advance(source: Objects, copy: Objects, ref: str, tip: str) -> bool:
    old = copy.tip(ref)
    if old is None or copy.kind(old) != "commit":
        return False
    if old == tip:
        return True
    line = _line_of_descent(source, old, tip)
    new: list[str] = []
    earlier = source.commit(old)
    for commit in line:
        new += [*_new_in_tree(source, earlier.tree, commit.tree), commit.oid]
        earlier = commit
    if not line or len(new) > _MOST_OBJECTS:
        return False
    for oid in new:
        raw = source.raw(oid)
        if raw is None or copy.write_raw(raw) != oid:
            raise LocalDamageError(f"the object {oid} is missing or damaged in this clone")
    return copy.swap(ref, old, tip)


def _line_of_descent(source: Objects, old: str, tip: str) -> list[Commit]:
    """The commits after `old`, oldest first. Empty unless they are few, and none is a merge."""
    line: list[Commit] = []
    while tip != old:
        commit = source.commit(tip)
        if len(commit.parents) != 1 or len(line) == _MOST_COMMITS:
            return []
        line.append(commit)
        (tip,) = commit.parents
    return line[::-1]


def _new_in_tree(source: Objects, old: str | None, new: str) -> list[str]:
    """Each object comes after those that it names."""
    before = source.listing(old)
    found = []
    for name, entry in source.listing(new).items():
        earlier = before.get(name)
        if entry == earlier:
            continue
        if entry.mode == TREE:
            found += _new_in_tree(source, earlier.oid if earlier and earlier.mode == TREE else None, entry.oid)
        else:
            found.append(entry.oid)
    return [*found, new]
