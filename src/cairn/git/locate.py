"""Find the repository around a directory without starting git. Hooks import this, so it stays light."""

import os

from cairn.base.errors import NotARepositoryError

SYMBOLIC = "ref: "  # how a ref's file starts when it names another ref
OID_LENGTH = 40
LOG_REF = "refs/cairn/context"
_LINK = "gitdir: "


class Location:
    def __init__(self, work_tree: str | None, git_dir: str) -> None:
        self.work_tree = work_tree
        self.git_dir = git_dir
        common = _first_line(os.path.join(git_dir, "commondir"))
        self.common_dir = os.path.realpath(os.path.join(git_dir, common)) if common else git_dir
        self.state_dir = os.path.join(self.common_dir, "cairn")

    def owned_by_user(self) -> bool:
        paths = (self.work_tree or self.git_dir, self.git_dir, self.common_dir)
        return all(os.stat(path).st_uid == os.geteuid() for path in paths)

    def head(self) -> str:
        """The HEAD file as it stands: `ref: <name>` or a commit id."""
        return _first_line(os.path.join(self.git_dir, "HEAD"))

    def loose_head_commit(self) -> str | None:
        """HEAD's commit, when it can be read from a plain file, as it can right after a commit."""
        head = self.head()
        if head.startswith(SYMBOLIC):
            head = _first_line(os.path.join(self.common_dir, head.removeprefix(SYMBOLIC)))
        return head if len(head) == OID_LENGTH else None

    def stored_tip(self, ref: str) -> str | None:
        """What the files say of a full ref name."""
        return _first_line(os.path.join(self.common_dir, ref)) or self.packed_tip(ref)

    def packed_tip(self, ref: str) -> str | None:
        try:
            with open(os.path.join(self.common_dir, "packed-refs"), "rb") as file:
                listing = file.read()
        except FileNotFoundError:
            return None
        end = listing.find(os.fsencode(f" {ref}\n"))
        return listing[end - OID_LENGTH : end].decode() if end >= OID_LENGTH else None

    def has_reftable(self) -> bool:
        return self.head().endswith("/.invalid")  # such a repository keeps HEAD elsewhere

    def rebasing(self) -> str | None:
        """The ref that a rebase in progress will update."""
        for directory in ("rebase-merge", "rebase-apply"):
            if name := _first_line(os.path.join(self.git_dir, directory, "head-name")):
                return name
        return None


def locate(start: str) -> Location:
    directory = os.path.realpath(start)
    if not os.path.isdir(directory):
        raise NotARepositoryError(f"{start} is not a directory", "check the path")
    ceilings = {os.path.realpath(path) for path in os.environ.get("GIT_CEILING_DIRECTORIES", "").split(":") if path}
    while True:
        dot_git = os.path.join(directory, ".git")
        link = _first_line(dot_git)
        target = os.path.join(directory, link.removeprefix(_LINK)) if link.startswith(_LINK) else dot_git
        git_dir = os.path.realpath(target)
        if _is_git_dir(git_dir):
            return Location(directory, git_dir)
        if link:
            raise NotARepositoryError(f"{dot_git} points at no git repository", "try `git worktree repair`")
        if _is_git_dir(directory) and os.path.basename(directory) != ".git":
            return Location(None, directory)
        parent = os.path.dirname(directory)
        if parent == directory or parent in ceilings:
            raise NotARepositoryError(
                f"{os.path.abspath(start)} is not in a git repository", "run this inside one, or name one with -C DIR"
            )
        directory = parent


def _is_git_dir(path: str) -> bool:
    if not os.path.isfile(os.path.join(path, "HEAD")):
        return False
    return os.path.isdir(os.path.join(path, "objects")) or os.path.isfile(os.path.join(path, "commondir"))


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).rstrip("\r\n")
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return ""
