"""cairn's own blobs, trees and commits, through libgit2."""

import os
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pygit2
from pygit2.enums import ObjectType, RepositoryOpenFlag

from cairn.base import clock, limits
from cairn.base.errors import DamagedError, GitError, LocalDamageError
from cairn.base.people import email_of, name_of
from cairn.git.backdating import Backdating, Dates, behind_the_code
from cairn.git.records import TREE, Commit, Entry, Files

pygit2.settings.enable_fsync_gitdir(True)
# Repo has asked git about ownership, and none of these extensions changes how objects are stored.
pygit2.settings.owner_validation = False
pygit2.settings.set_extensions(["refstorage", "partialclone", "relativeworktrees", "preciousobjects"])
# Long walks read each object once, so a large cache would only cost memory.
pygit2.settings.cache_max_size(16 * 1024 * 1024)
pygit2.settings.mwindow_size = 16 * 1024 * 1024
pygit2.settings.mwindow_mapped_limit = 64 * 1024 * 1024

# libgit2 writes to the backend of the highest priority, and its own have 1 and 2.
_SCRATCH_PRIORITY = 100
_WRITE_RETRIES = 5


class RefLockedError(Exception):
    pass


class Raw(NamedTuple):
    kind: str
    data: bytes


class Objects:
    def __init__(self, git_dir: Path, shared_bits: int = 0) -> None:
        self._shared_bits = shared_bits
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        try:
            self._repo = pygit2.Repository(git_dir, RepositoryOpenFlag.NO_SEARCH | RepositoryOpenFlag.BARE)
        except pygit2.GitError as error:
            raise GitError(f"libgit2 cannot open {git_dir} ({error})", "check it with `git fsck`") from None
        self._odb = self._repo.odb
        self._directory = git_dir / "objects"
        self._whole: set[str] = set()

    def keep_nothing(self) -> None:
        """From now on new objects go to a temporary directory, so that a reader needs no write access."""
        self._scratch = tempfile.TemporaryDirectory(prefix="cairn-objects-")
        self._odb.add_backend(pygit2.OdbBackendLoose(self._scratch.name, 1, False), _SCRATCH_PRIORITY)

    def size(self, oid: str) -> int:
        with self._reading(oid):
            _, size = self._odb.read_header(oid)
            return int(size)

    def blob(self, oid: str) -> bytes:
        with self._reading(oid):
            return _blob_in(oid, *self._odb.read(oid))

    def blob_within(self, oid: str, most_bytes: int) -> bytes | None:
        """None for a larger one, which is not read."""
        with self._reading(oid):
            _, size = self._odb.read_header(oid)
            if size > most_bytes:
                return None
            return _blob_in(oid, *self._odb.read(oid))

    def raw(self, oid: str) -> Raw | None:
        """An object of any kind, checked against its id. None if it is missing or damaged."""
        try:
            with self._reading(oid):
                kind, data = self._odb.read(oid)
        except LocalDamageError:
            return None
        return Raw(ObjectType(kind).name.lower(), bytes(data))

    def kind(self, oid: str) -> str | None:
        """From the header alone. None if even that cannot be read."""
        try:
            with self._reading(oid):
                kind, _ = self._odb.read_header(oid)
                return ObjectType(kind).name.lower()
        except LocalDamageError:
            return None

    def write_raw(self, raw: Raw) -> str:
        return self._written(lambda: self._odb.write(ObjectType[raw.kind.upper()], raw.data))

    def commit(self, oid: str) -> Commit:
        with self._reading(oid):
            stored = self._repo[oid]
        if not isinstance(stored, pygit2.Commit):
            raise DamagedError(f"{oid} is not a commit", "check the refs with `git for-each-ref refs/cairn`")
        author = stored.author
        return Commit(
            oid,
            str(stored.tree_id),
            tuple(map(str, stored.parent_ids)),
            f"{author.raw_name.decode(errors='replace')} <{author.raw_email.decode(errors='replace')}>",
            author.time * clock.SECOND,
            stored.raw_message.decode(errors="replace"),
        )

    def listing(self, tree: str | None) -> Files:
        """One level of a tree."""
        if tree is None:
            return {}
        with self._reading(tree):
            stored = self._repo[tree]
        if not isinstance(stored, pygit2.Tree):
            raise DamagedError(f"{tree} is not a tree", "check the repository with `git fsck`")
        entries = {os.fsdecode(child.raw_name or b""): Entry(str(child.id), int(child.filemode)) for child in stored}
        if len(entries) != len(stored) or any("/" in name for name in entries):
            raise DamagedError(f"the tree {tree} has a repeated or unsafe path", "check it with `git fsck`")
        return entries

    def find(self, tree: str, path: str) -> str | None:
        """The blob at a path."""
        name, slash, rest = path.partition("/")
        entry = self.listing(tree).get(name)
        if entry is None:
            return None
        if entry.mode == TREE:
            return self.find(entry.oid, rest) if slash else None
        return None if slash else entry.oid

    def files(self, tree: str | None) -> Files:
        return {path: new for path, _, new in self.diff(None, tree) if new}

    def diff(self, old: str | None, new: str | None) -> Iterator[tuple[str, Entry | None, Entry | None]]:
        """Each file that differs between two trees, as its path, old entry and new entry."""
        return self._diff(old, new, "")

    def _diff(self, old: str | None, new: str | None, prefix: str) -> Iterator[tuple[str, Entry | None, Entry | None]]:
        before, after = self.listing(old), self.listing(new)
        if prefix and not before and not after:
            raise DamagedError(f"the tree at {prefix} is empty", "git never writes one; check who wrote it")
        for name in sorted(before.keys() | after.keys()):
            old_entry, new_entry = before.get(name), after.get(name)
            if old_entry == new_entry:
                continue
            limits.check_depth(prefix + name)
            old_file, new_file = _as_file(old_entry), _as_file(new_entry)
            old_tree, new_tree = _as_tree(old_entry), _as_tree(new_entry)
            if old_file or new_file:
                yield prefix + name, old_file, new_file
            if old_tree or new_tree:
                yield from self._diff(old_tree, new_tree, f"{prefix}{name}/")

    def write_blob(self, data: bytes) -> str:
        return self._written(lambda: self._odb.write(ObjectType.BLOB, data))

    def write_tree(self, changes: Mapping[str, Entry | None], base: str | None = None) -> str:
        """The tree `base` with each path set to its entry, or removed for None."""
        return self._edit(base, changes) or self._store({})

    def _edit(self, base: str | None, changes: Mapping[str, Entry | None]) -> str | None:
        entries = self.listing(base)
        below: dict[str, dict[str, Entry | None]] = {}
        for path, entry in changes.items():
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(name, {})[rest] = entry
            elif entry:
                entries[name] = entry
            else:
                entries.pop(name, None)
        for name, inner in below.items():
            old = _as_tree(entries.get(name))
            if subtree := self._edit(old, inner):
                entries[name] = Entry(subtree, TREE)
            elif old:
                del entries[name]
        return self._store(entries) if entries else None

    def _store(self, entries: Files) -> str:
        # pygit2's TreeBuilder takes only UTF-8 names, and a snapshot keeps any name.
        rows = sorted(
            (os.fsencode(name) + (b"/" if entry.mode == TREE else b""), entry) for name, entry in entries.items()
        )
        data = b"".join(b"%o %s\0%s" % (mode, name.rstrip(b"/"), bytes.fromhex(oid)) for name, (oid, mode) in rows)
        return self._written(lambda: self._odb.write(ObjectType.TREE, data))

    def write_commit(
        self, tree: str, parents: tuple[str, ...], author: str, time: int, message: str, replacing: str | None = None
    ) -> str:
        """A commit that replaces another keeps its committer date, so that every clone rewrites it alike."""
        name = name_of(author) or "unknown"
        email = email_of(author) or "unknown"
        if replacing:
            committed = self._dates(replacing).committed
        else:
            committed = self._backdating.date_after([self._dates(parent) for parent in parents])
        as_author = pygit2.Signature(name, email, time // clock.SECOND, 0)
        as_committer = pygit2.Signature(name, email, committed, 0)
        # Not `create_commit`: it reports success when the write fails, and the ref would then point at nothing.
        with self._writing():
            content = self._repo.create_commit_string(as_author, as_committer, message, tree, list(parents))
        return self._written(lambda: self._odb.write(ObjectType.COMMIT, str(content).encode()))

    @cached_property
    def _backdating(self) -> Backdating:
        return behind_the_code(self._directory.parent)

    def _dates(self, commit: str) -> Dates:
        with self._reading(commit):
            stored = self._repo[commit].peel(pygit2.Commit)
        return Dates(stored.author.time, stored.commit_time)

    def merge_text(self, base: str, ours: str, theirs: str) -> str | None:
        """A three-way merge by lines, or None when the sides conflict."""
        result = self._repo.merge_file_from_index(self._staged(base), self._staged(ours), self._staged(theirs))
        return result.contents if result.automergeable else None

    def _staged(self, content: str) -> pygit2.IndexEntry:
        blob = pygit2.Oid(hex=self.write_blob(content.encode()))
        return pygit2.IndexEntry("file", blob, pygit2.enums.FileMode.BLOB)

    def tip(self, ref: str) -> str | None:
        try:
            return str(self._repo.references[ref].target)
        except KeyError:
            return None
        except pygit2.GitError as error:
            raise LocalDamageError(f"cannot read {ref} ({error})") from None

    def swap(self, ref: str, old: str | None, new: str) -> bool:
        """Lock, compare and set. libgit2's plain ref updates compare before they lock, and lose racing writes."""
        assert self._scratch is None, "a ref would point at objects that are not kept"
        with self._writing(), self._repo.transaction() as transaction:
            try:
                transaction.lock_ref(ref)
            except (pygit2.GitError, OSError) as error:
                # `git pack-refs` removes empty ref directories under us, which passes as a held lock does.
                if any(word in str(error) for word in ("failed to lock", "File exists", "No such file")):
                    raise RefLockedError from error
                raise
            if self.tip(ref) != old:
                return False
            transaction.set_target(ref, new, message="cairn")
        return True

    @contextmanager
    def _writing(self) -> Iterator[None]:
        # libgit2 ignores core.sharedRepository, and a directory that the group cannot write to breaks their git.
        usual = os.umask(0o077) if self._shared_bits else None
        try:
            if usual is not None:
                os.umask(usual & ~self._shared_bits)
            yield
        except (pygit2.GitError, OSError) as error:
            raise GitError(
                f"cannot write to the repository ({error})", "check its permissions and free space"
            ) from None
        finally:
            if usual is not None:
                os.umask(usual)

    def _written(self, write: Callable[[], pygit2.Oid]) -> str:
        """`git gc` removes an empty object directory, even between libgit2's making it and using it."""
        with self._writing():
            for _ in range(_WRITE_RETRIES):
                try:
                    return str(write())
                except (pygit2.GitError, OSError, KeyError) as error:
                    if "No such file" not in str(error):
                        raise
            return str(write())

    def _refuse_if_truncated(self, oid: str) -> None:
        """libgit2 never returns from reading a loose object that a power cut left short."""
        path = f"{self._directory}/{oid[:2]}/{oid[2:]}"
        if oid in self._whole or not os.access(path, os.F_OK):  # most objects are packed
            return
        with suppress(FileNotFoundError, PermissionError), open(path, "rb") as file:
            stream = zlib.decompressobj()
            while not stream.eof and (data := stream.unconsumed_tail or file.read(65536)):
                stream.decompress(data, 1024 * 1024)
            stream.flush()
            if not stream.eof:
                raise ValueError(oid)
            self._whole.add(oid)

    @contextmanager
    def _reading(self, oid: str) -> Iterator[None]:
        try:
            self._refuse_if_truncated(oid)
            yield
        except (KeyError, ValueError, zlib.error, pygit2.GitError, OSError) as error:
            # pygit2 words some damage as an OSError with no number. A refusal by the system is not damage.
            if isinstance(error, OSError) and error.errno:
                raise
            if "Permission denied" in str(error):
                raise GitError(f"cannot read the object {oid} ({error})", "check its permissions") from None
            raise LocalDamageError(f"the object {oid} is missing or damaged in this clone") from None


def _blob_in(oid: str, kind: int, data: bytes) -> bytes:
    if kind != ObjectType.BLOB:
        raise DamagedError(f"{oid} is not a blob", "check the repository with `git fsck`")
    return bytes(data)


def _as_file(entry: Entry | None) -> Entry | None:
    return entry if entry and entry.mode != TREE else None


def _as_tree(entry: Entry | None) -> str | None:
    return entry.oid if entry and entry.mode == TREE else None
