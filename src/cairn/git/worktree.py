"""Questions about the user's work tree. None of them takes the index lock."""

import os
from collections.abc import Iterable
from pathlib import Path

from cairn.base.errors import NotARepositoryError
from cairn.git import process
from cairn.git.history import is_plain_path
from cairn.git.locate import locate
from cairn.git.records import blob_id
from cairn.git.repo import Repo


def changed_paths(repo: Repo, each_untracked_file: bool = False) -> list[str]:
    """Staged, unstaged and untracked paths."""
    if repo.work_tree is None:
        return []
    untracked = "-uall" if each_untracked_file else "-unormal"
    listing = repo.read("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", untracked)
    return [row[3:] for row in listing.split("\0") if row]


def blob_ids(repo: Repo, paths: Iterable[str]) -> dict[str, str]:
    """The id that each existing file would get if it were committed now."""
    files = [
        path
        for path in dict.fromkeys(paths)
        if is_plain_path(path) and os.path.isfile(repo.root / path) and not os.path.islink(repo.root / path)
    ]
    hashes = repo.ask("hash-object", "--", *files) if files and repo.work_tree else None
    return dict(zip(files, (hashes or "").split(), strict=False))


def contents(repo: Repo) -> dict[str, str]:
    """Each file that `git add --all` would leave in the index, with its mode and id. Only changed files are read."""
    rows = (row.partition("\t") for row in repo.read("ls-files", "-z", "--stage").split("\0") if row)
    files = {path: header[:-2] for header, _, path in rows}
    listing = repo.read("status", "--porcelain", "-z", "--no-renames", "-uall")
    changed = [row[3:].rstrip("/") for row in listing.split("\0") if row and row[1] != " "]
    blobs: dict[str, str] = {}
    for start in range(0, len(changed), 500):
        blobs |= blob_ids(repo, changed[start : start + 500])
    for path in changed:
        full = repo.root / path
        if path in blobs:
            keeps_mode = repo.setting("core.filemode") == "false"
            mode = (
                files.get(path, "100644")[:6] if keeps_mode else "100755" if full.stat().st_mode & 0o100 else "100644"
            )
            files[path] = f"{mode} {blobs[path]}"
        elif full.is_symlink():
            files[path] = f"120000 {blob_id(os.fsencode(os.readlink(full)))}"
        elif (full / ".git").exists():
            inner = Repo(full)
            edits = f" {blob_id(ascii(sorted(contents(inner).items())).encode())}" if changed_paths(inner) else ""
            files[path] = f"160000 {inner.head()}{edits}"
        else:
            files.pop(path, None)
    return files


def being_committed(repo: Repo, path: str) -> bytes | None:
    """A file's staged content, if this process is a hook of a commit in progress."""
    if not (index := os.environ.get("GIT_INDEX_FILE")):
        return None
    result = process.attempt(repo.root, "cat-file", "blob", f":{path}", env={"GIT_INDEX_FILE": index})
    return None if result.returncode else result.stdout


def is_tracked(repo: Repo, path: Path) -> bool:
    """Whether the file, or a link or submodule on the way to it, comes with a clone."""
    root = root_of(repo, path)
    if root is None:
        return False
    relative = path.relative_to(root)
    steps = {step.as_posix().lower() for step in (relative, *relative.parents)}
    listing = repo.ask("-C", str(root), "ls-files", "-z", "--", f":(icase,literal){relative.parts[0]}") or ""
    return any(name.lower() in steps for name in listing.split("\0"))


def write_would_change_tracked(repo: Repo, path: Path) -> bool:
    """A write goes through links, and one that is not tracked may lead to a file that is."""
    return any(is_tracked(repo, each) for each in {path, path.resolve()})


def could_be_committed(repo: Repo, path: Path) -> bool:
    root = root_of(repo, path)
    if root is None or path.is_relative_to(repo.common_dir):
        return False
    return repo.ask("-C", str(root), "check-ignore", "-q", "--", str(path)) is None


def is_unignored(repo: Repo, path: Path) -> bool:
    """Whether a `!` pattern in a `.gitignore` names the path. The clone's exclude file cannot overrule that."""
    source, pattern = ignore_rule(repo, path)
    return source.endswith(b".gitignore") and pattern.startswith(b"!")


def ignore_rule(repo: Repo, path: Path) -> tuple[bytes, bytes]:
    """The file and the pattern that decide whether git ignores a path. Both are empty if none does."""
    root = root_of(repo, path)
    if root is None or path.is_relative_to(repo.common_dir):
        return b"", b""
    answer = repo.attempt("-C", str(root), "check-ignore", "-v", "-z", "--stdin", stdin=os.fsencode(path) + b"\0")
    if not answer.stdout:
        return b"", b""
    source, _, pattern, *_ = answer.stdout.split(b"\0")
    return source, pattern


def holds_tracked_files(repo: Repo, folder: Path) -> bool:
    root = root_of(repo, folder)
    if root is None or folder.is_relative_to(repo.common_dir):
        return False
    return bool(repo.ask("-C", str(root), "--literal-pathspecs", "ls-files", "--", str(folder)))


def main_root(repo: Repo) -> Path:
    """The main worktree, or the git directory where there is no telling."""
    if repo.git_dir == repo.common_dir:
        return repo.root
    return repo.common_dir.parent if repo.common_dir.name == ".git" else repo.common_dir


def roots(repo: Repo) -> list[Path]:
    """Every worktree of the clone, the deepest first."""
    found = {repo.root, main_root(repo)}
    for link in (repo.common_dir / "worktrees").glob("*/gitdir"):
        found.add((link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent)
    return sorted(found, key=lambda path: (-len(path.parts), path))


def root_of(repo: Repo, path: Path) -> Path | None:
    return next((root for root in roots(repo) if path.is_relative_to(root)), None)


def present(repo: Repo) -> list[Path]:
    """This worktree, then the others that are on disk and still this clone's: a path may be another's by now."""
    found = [repo.root]
    for root in roots(repo):
        try:
            location = locate(str(root))
        except (NotARepositoryError, OSError):
            continue
        if root != repo.root and (location.work_tree, location.common_dir) == (str(root), str(repo.common_dir)):
            found.append(root)
    return found


def hooks_directory(repo: Repo, root: Path) -> Path:
    """Where git looks in one worktree. A relative `core.hooksPath` names another place in each."""
    if root == repo.root and "core.hookspath" not in repo.settings:
        return (repo.common_dir / "hooks").resolve()
    return (root / repo.read("-C", str(root), "rev-parse", "--git-path", "hooks")).resolve()
