"""What of a history can still be read, and whether a failure is this clone's own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from cairn.base.errors import CairnError, ConsentError, LocalDamageError
from cairn.git import process, refs
from cairn.git.records import TREE, Commit, Files
from cairn.git.repo import Repo
from cairn.git.variables import OFFLINE

if TYPE_CHECKING:
    from cairn.git.objects import Objects

_SUBMODULE = 0o160000
_HISTORIES = (refs.CONTEXT, refs.MEMORY, refs.TOMBSTONES, refs.PENDING, refs.REMOTES)


def holds_cairn_history(ref: str) -> bool:
    """Other refs, such as the harness's, reach into the code's history, which is not cairn's to judge."""
    return ref.startswith(_HISTORIES)


def is_whole(git_dir: Path, objects: "Objects", tips: Iterable[str]) -> bool:
    """Git lists the objects quickly, and libgit2 checks each against its id."""
    # The commit graph answers for commits that are gone.
    command = ("--git-dir=.", "-c", "core.commitGraph=false", "rev-list", "--objects", "--no-object-names", "--stdin")
    result = process.attempt(git_dir, *command, stdin=process.lines(tips).encode(), env=OFFLINE)
    return not result.returncode and all(objects.raw(oid) for oid in result.stdout.decode().split())


def local_damage(repo: Repo) -> LocalDamageError | None:
    """This reads every object, so ask only after a failure."""
    with suppress(CairnError, OSError):
        for ref, tip in refs.stored(repo).items():
            if tip is None or (holds_cairn_history(ref) and not is_whole(repo.common_dir, repo.objects, [tip])):
                return LocalDamageError(f"{ref} is damaged in this clone")
    return None


@contextmanager
def blaming_local_damage(repo: Repo) -> Iterator[None]:
    """Git words this clone's damage as a failed fetch, push or walk."""
    try:
        yield
    except (LocalDamageError, ConsentError):
        raise
    except CairnError as error:
        if damage := local_damage(repo):
            raise damage from error
        raise


@dataclass
class Remains:
    """A walk that goes round what it cannot read. Each object is visited once."""

    objects: "Objects"
    # Where to get an object that is lost. It is stored in `objects` at once, so that the walk goes on below it.
    donors: list["Objects"] = field(default_factory=list)
    commits: dict[str, Commit] = field(default_factory=dict)
    files: Files = field(default_factory=dict)  # of all the commits together; the newer wins
    lost: dict[str, str] = field(default_factory=dict)  # each id with its path; a folder's ends in a slash
    _seen: set[str] = field(default_factory=set)

    def add(self, tip: str) -> "Remains":
        waiting = [tip]
        while waiting:
            oid = waiting.pop()
            if oid in self._seen or not self._has(oid, ""):
                continue
            commit = self.objects.commit(oid)
            self.commits[oid] = commit
            self._add_tree(commit.tree)
            waiting += commit.parents
        return self

    def _add_tree(self, root: str) -> None:
        waiting = [(root, "/")]
        while waiting:
            tree, prefix = waiting.pop()
            if tree in self._seen or not self._has(tree, prefix):
                continue
            for name, entry in self.objects.listing(tree).items():
                path = prefix.lstrip("/") + name
                if entry.mode == TREE:
                    waiting.append((entry.oid, f"{path}/"))
                elif entry.mode != _SUBMODULE and self._has(entry.oid, path):
                    self.files.setdefault(path, entry)

    def _has(self, oid: str, path: str) -> bool:
        if oid not in self._seen:
            self._seen.add(oid)
            if not self.objects.raw(oid) and not self._borrow(oid):
                self.lost[oid] = path
        return oid not in self.lost

    def _borrow(self, oid: str) -> bool:
        for donor in self.donors:
            if raw := donor.raw(oid):
                self.objects.write_raw(raw)
                return self.objects.raw(oid) is not None
        return False


def readable_files(objects: "Objects", tree: str, prefix: str = "") -> tuple[Files, list[str]]:
    """The files that a tree lists, and the folders that cannot be listed: `a/b/`, or an empty name for the top."""
    try:
        listing = objects.listing(tree)
    except LocalDamageError:
        return {}, [prefix]
    files: Files = {}
    holes: list[str] = []
    for name, entry in listing.items():
        if entry.mode == TREE:
            inner_files, inner_holes = readable_files(objects, entry.oid, f"{prefix}{name}/")
            files |= inner_files
            holes += inner_holes
        else:
            files[prefix + name] = entry
    return files, holes
