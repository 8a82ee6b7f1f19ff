"""Questions about the user's work tree. None of them takes the index lock."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cairn.base.errors import NotARepositoryError
from cairn.git import process
from cairn.git.history import is_plain_path
from cairn.git.locate import locate
from cairn.git.records import blob_id
from cairn.git.repo import Repo

# A row of `git status --porcelain` is a letter for the index, a letter for the work tree, a space and the path.
_WORK_TREE_COLUMN = 1
_PATH_COLUMN = 3
_PATHS_OF_A_COMMAND = 500


class IgnoreRule(NamedTuple):
    source: bytes = b""  # the file that it is in
    pattern: bytes = b""


def changed_paths(repo: Repo, each_untracked_file: bool = False) -> list[str]:
    """Staged, unstaged and untracked paths."""
    if repo.work_tree is None:
        return []
    untracked = "-uall" if each_untracked_file else "-unormal"
    listing = repo.read("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", untracked)
    return [row[_PATH_COLUMN:] for row in listing.split("\0") if row]


def blob_ids(repo: Repo, paths: Iterable[str]) -> dict[str, str]:
    """The id that each existing file would get if it were committed now."""
    files = [path for path in dict.fromkeys(paths) if _is_regular_file(repo, path)]
    if not files or not repo.work_tree:
        return {}
    hashes = repo.ask("hash-object", "--", *files) or ""
    return dict(zip(files, hashes.split(), strict=False))


def _is_regular_file(repo: Repo, path: str) -> bool:
    return is_plain_path(path) and os.path.isfile(repo.root / path) and not os.path.islink(repo.root / path)


def contents(repo: Repo) -> dict[str, str]:
    """Each file that `git add --all` would leave in the index, with its mode and id. Only changed files are read."""
    files = _staged(repo)
    changed = _unstaged_paths(repo)
    blobs: dict[str, str] = {}
    for start in range(0, len(changed), _PATHS_OF_A_COMMAND):
        blobs |= blob_ids(repo, changed[start : start + _PATHS_OF_A_COMMAND])
    for path in changed:
        full = repo.root / path
        if path in blobs:
            files[path] = f"{_mode(repo, full, files.get(path))} {blobs[path]}"
        elif full.is_symlink():
            files[path] = f"120000 {blob_id(os.fsencode(os.readlink(full)))}"
        elif (full / ".git").exists():
            files[path] = _submodule_entry(Repo(full))
        else:
            files.pop(path, None)
    return files


def _staged(repo: Repo) -> dict[str, str]:
    stage = len(" 0")  # each header is `MODE OID STAGE`
    rows = (row.partition("\t") for row in repo.read("ls-files", "-z", "--stage").split("\0") if row)
    return {path: header[:-stage] for header, _, path in rows}


def _unstaged_paths(repo: Repo) -> list[str]:
    rows = repo.read("status", "--porcelain", "-z", "--no-renames", "-uall").split("\0")
    return [row[_PATH_COLUMN:].rstrip("/") for row in rows if row and row[_WORK_TREE_COLUMN] != " "]


def _mode(repo: Repo, file: Path, staged_entry: str | None) -> str:
    if repo.setting("core.filemode") != "false":
        return "100755" if file.stat().st_mode & stat.S_IXUSR else "100644"
    if staged_entry is None:
        return "100644"
    mode, _, _ = staged_entry.partition(" ")
    return mode


def _submodule_entry(inner: Repo) -> str:
    """Its commit, and a digest of its files if they have been edited."""
    edits = ""
    if changed_paths(inner):
        listing = ascii(sorted(contents(inner).items()))
        edits = f" {blob_id(listing.encode())}"
    return f"160000 {inner.head()}{edits}"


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
    return any(is_tracked(repo, written) for written in {path, path.resolve()})


def could_be_committed(repo: Repo, path: Path) -> bool:
    root = root_of(repo, path)
    if root is None or path.is_relative_to(repo.common_dir):
        return False
    return repo.ask("-C", str(root), "check-ignore", "-q", "--", str(path)) is None


def is_unignored(repo: Repo, path: Path) -> bool:
    """Whether a `!` pattern in a `.gitignore` names the path. The clone's exclude file cannot overrule that."""
    rule = ignore_rule(repo, path)
    return rule.source.endswith(b".gitignore") and rule.pattern.startswith(b"!")


def ignore_rule(repo: Repo, path: Path) -> IgnoreRule:
    """The rule that decides whether git ignores a path, or an empty one."""
    root = root_of(repo, path)
    if root is None or path.is_relative_to(repo.common_dir):
        return IgnoreRule()
    answer = repo.attempt("-C", str(root), "check-ignore", "-v", "-z", "--stdin", stdin=os.fsencode(path) + b"\0")
    if not answer.stdout:
        return IgnoreRule()
    source, _line_number, pattern, *_ = answer.stdout.split(b"\0")
    return IgnoreRule(source, pattern)


def holds_tracked_files(repo: Repo, folder: Path) -> bool:
    root = root_of(repo, folder)
    if root is None or folder.is_relative_to(repo.common_dir):
        return False
    return bool(repo.ask("-C", str(root), "--literal-pathspecs", "ls-files", "--", str(folder)))


def main_root(repo: Repo) -> Path:
    """The main worktree, or the git directory where there is no telling."""
    if repo.git_dir == repo.common_dir and repo.work_tree:
        return repo.root
    return repo.common_dir.parent if repo.common_dir.name == ".git" else repo.common_dir


def roots(repo: Repo) -> list[Path]:
    """Every worktree of the clone, the deepest first."""
    places = {repo.root, main_root(repo)}
    for link in (repo.common_dir / "worktrees").glob("*/gitdir"):
        dot_git = link.parent / os.fsdecode(link.read_bytes()).strip()
        places.add(dot_git.resolve().parent)
    return sorted(places, key=lambda path: (-len(path.parts), path))


def outside_files(repo: Repo) -> list[Path]:
    """The user's files that change what git says of names and contents, whether or not they exist."""
    attributes = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")) / "git" / "attributes"
    named = filter(None, map(repo.setting, ("core.attributesfile", "mailmap.file")))
    return [attributes, *(repo.root / os.path.expanduser(name) for name in named)]


def root_of(repo: Repo, path: Path) -> Path | None:
    return next((root for root in roots(repo) if path.is_relative_to(root)), None)


def present(repo: Repo) -> list[Path]:
    """This worktree, then the others that are on disk and still this clone's: a path may be another's by now."""
    ours = [repo.root]
    for root in roots(repo):
        try:
            location = locate(str(root))
        except (NotARepositoryError, OSError):
            continue
        if root != repo.root and (location.work_tree, location.common_dir) == (str(root), str(repo.common_dir)):
            ours.append(root)
    return ours


def hooks_directory(repo: Repo, root: Path) -> Path:
    """Where git looks in one worktree. A relative `core.hooksPath` names another place in each."""
    if root == repo.root and "core.hookspath" not in repo.settings:
        return (repo.common_dir / "hooks").resolve()
    return (root / repo.read("-C", str(root), "rev-parse", "--git-path", "hooks")).resolve()
