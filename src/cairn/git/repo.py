"""A repository: where it is, who is writing, and its refs. Nothing here loads pygit2 until objects are needed."""

import errno
import getpass
import os
import re
import subprocess
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cairn.base import machine, text
from cairn.base.errors import CairnError, DamagedError, LocalDamageError, NotFoundError
from cairn.git import identity, process
from cairn.git.locate import SYMBOLIC, locate
from cairn.git.variables import OFFLINE

if TYPE_CHECKING:
    from cairn.git.objects import Objects


class Repo:
    def __init__(self, start: Path) -> None:
        self.start = start.resolve()
        self.location = locate(str(start))
        self.work_tree = Path(self.location.work_tree) if self.location.work_tree else None
        self.git_dir = Path(self.location.git_dir)
        self.common_dir = Path(self.location.common_dir)
        self.state_dir = Path(self.location.state_dir)
        self.kept_dir = self.common_dir / "cairn-harness" / "kept"  # the user's files, which cairn never deletes
        self.root = self.work_tree or self.git_dir
        # While this is set, a command that goes to a remote may not prompt, nor last beyond this `time.monotonic`.
        self.unattended_until: float | None = None
        if not self.location.owned_by_user() and self.attempt("rev-parse", "--git-dir").returncode:
            raise CairnError(
                f"{self.root} belongs to another user",
                f"if you trust it, run `git config --global --add safe.directory {self.root}`",
            )
        if self.setting("extensions.objectformat") not in (None, "sha1"):
            raise CairnError("this is a SHA-256 repository, which libgit2 cannot read", "use a SHA-1 repository")
        if self.git_dir == self.common_dir and self.setting("core.bare") == "true":
            self.work_tree = None

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return process.attempt(self.root, *process.PLAIN_OUTPUT, *arguments, stdin=stdin, env=OFFLINE)

    def run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return process.run(self.root, *process.PLAIN_OUTPUT, *arguments, stdin=stdin, env={**OFFLINE, **(env or {})})

    def read(self, *arguments: str, stdin: str = "") -> str:
        return os.fsdecode(self.run(*arguments, stdin=os.fsencode(stdin))).rstrip("\n")

    def ask(self, *arguments: str) -> str | None:
        """The answer to a question that git may fail on, such as an unknown revision."""
        result = self.attempt(*arguments)
        return None if result.returncode else os.fsdecode(result.stdout).rstrip("\n")

    @cached_property
    def objects(self) -> "Objects":
        from cairn.git.objects import Objects

        return Objects(self.common_dir, _shared_bits(self.setting("core.sharedrepository") or ""))

    @property
    def has_loaded_objects(self) -> bool:
        return "objects" in self.__dict__

    @cached_property
    def settings(self) -> dict[str, str]:
        entries = os.fsdecode(process.run(self.root, "config", "--list", "-z")).split("\0")
        return {key: value for key, _, value in (entry.partition("\n") for entry in entries if entry)}

    def setting(self, key: str) -> str | None:
        return self.settings.get(key)

    def own_setting(self, key: str) -> str | None:
        """Only if it is set in this repository's own file."""
        return self.ask("config", "--local", key)

    @property
    def uses_reftable(self) -> bool:
        return self.setting("extensions.refstorage") == "reftable"

    @cached_property
    def author(self) -> str:
        """`Name <email>` as git would have it. With no identity, the login name stands in."""

        def part(field: str) -> str:
            value = identity.from_environment().get(field)
            value = value or self.setting(f"author.{field}") or self.setting(f"user.{field}") or ""
            return re.sub(r"[<>\x00-\x1f]", "", text.well_formed(value)).strip()

        try:
            login = getpass.getuser()
        except (KeyError, OSError):
            login = "unknown"
        email = part("email") or os.environ.get("EMAIL") or f"{login}@{machine.first_name()}"
        return f"{part('name') or login} <{email}>"

    def refs(self, *prefixes: str) -> dict[str, str]:
        """The refs under the prefixes that point at commits."""
        return {name: oid for kind, oid, name in self._ref_rows(prefixes) if kind == "commit"}

    def foreign_refs(self, prefix: str) -> list[str]:
        """The refs under the prefix that point at anything else."""
        return [name for kind, _, name in self._ref_rows((prefix,)) if kind != "commit"]

    def _ref_rows(self, prefixes: tuple[str, ...]) -> list[list[str]]:
        listing = self.read("for-each-ref", "--format=%(objecttype) %(objectname) %(refname)", *prefixes)
        return [line.split(" ", 2) for line in listing.split("\n") if line]

    def tip(self, ref: str) -> str | None:
        """From the files, which spares a process. Git packs a ref before it deletes the loose one."""
        if self.uses_reftable:
            return self.ask("rev-parse", "--verify", "--quiet", ref)
        try:
            content = (self.common_dir / ref).read_bytes().strip()
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG):
                raise
            return self.location.packed_tip(ref)
        if re.fullmatch(rb"[0-9a-f]{40}", content):
            return content.decode()
        if resolved := self.ask("rev-parse", "--verify", "--quiet", ref):
            return resolved
        if ref.startswith("refs/cairn/"):
            raise LocalDamageError(f"{self.common_dir / ref} holds no commit id")
        raise DamagedError(f"{self.common_dir / ref} holds no commit id", "check the repository with `git fsck`")

    def branch(self) -> str | None:
        """The checked-out branch, also while it is being rebased."""
        head = self.ask("symbolic-ref", "-q", "HEAD") if self.uses_reftable else self.location.head()[len(SYMBOLIC) :]
        for ref in (head, self.location.rebasing()):
            if ref and ref.startswith("refs/heads/"):
                return text.well_formed(ref.removeprefix("refs/heads/"))
        return None

    def head(self) -> str | None:
        head = self.location.head()
        is_plain = head.startswith(f"{SYMBOLIC}refs/heads/") and not self.uses_reftable
        return self.tip(head.removeprefix(SYMBOLIC)) if is_plain else self.find_commit("HEAD")

    def find_commit(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def commit(self, revision: str) -> str:
        if oid := self.find_commit(revision):
            return oid
        if self.head() is None:
            raise NotFoundError(f"{revision} names no commit, as there are no commits yet", "make one first")
        raise NotFoundError(f"{revision} is not one commit of this repository", "`git log --oneline` lists them")

    def require_work_tree(self) -> Path:
        if self.work_tree is None:
            raise CairnError("this repository is bare", "run the command in one of its worktrees")
        return self.work_tree

    def relative(self, path: str) -> str:
        """A path that the user typed, from the top of the work tree."""
        full = self.start / path
        full = full.parent.resolve() / full.name if full.name != ".." else full.resolve()
        if not full.is_relative_to(self.root):
            raise CairnError(f"{path} is outside this repository", f"name a file under {self.root}")
        return full.relative_to(self.root).as_posix()


def _shared_bits(setting: str) -> int:
    """The permissions that a value of `core.sharedRepository` grants."""
    if setting.lower() in ("group", "true", "1"):
        return 0o070
    if setting.lower() in ("all", "world", "everybody", "2"):
        return 0o075
    if not re.fullmatch(r"0[0-7]{3}", setting):
        return 0
    mode = int(setting, 8)
    enter_where_readable = (mode & 0o444) >> 2
    return mode | enter_where_readable
