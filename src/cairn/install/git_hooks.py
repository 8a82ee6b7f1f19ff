"""Add cairn's lines to git's hooks and take them out again, leaving other people's bytes as they were."""

import contextlib
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cairn.base.errors import CairnError, describe
from cairn.base.statefile import StateFile, replace_file
from cairn.clone.project import Project
from cairn.git import excludes, worktree
from cairn.git.removal import Removal
from cairn.git.repo import Repo
from cairn.install import hook_script

_FOR_RECORDING = ("post-commit", "post-merge", "post-rewrite")
NAMES = (*_FOR_RECORDING, "pre-push")


class Hook(NamedTuple):
    path: Path
    fault: str | None = None  # why git would not run cairn's lines
    obstacle: str | None = None  # why cairn may not mend that


def wanted(project: Project) -> Sequence[str]:
    """Only those who sync have their pushes hooked."""
    return NAMES if project.config["sync"] == "auto" else _FOR_RECORDING


def examine(repo: Repo, names: Sequence[str]) -> list[Hook]:
    """Each of the hooks, for every worktree."""
    return [_examine(repo, path) for path in _paths(repo, names)]


def is_installed(repo: Repo) -> bool:
    """Whether this clone put cairn's lines anywhere, whether or not git runs them there."""
    return any(not worktree.is_tracked(repo, path) for path in _files_with_block(repo))


def install(repo: Repo, names: Sequence[str], program: str) -> list[Hook]:
    """Install each hook that can be, and say how each stands afterwards."""
    hooks = []
    for path in _paths(repo, names):
        try:
            _install(repo, path, program)
            hooks.append(_examine(repo, path))
        except OSError as error:
            hooks.append(Hook(path, "could not be written", describe(error).cause))
    return hooks


def displaced(repo: Repo, names: Sequence[str]) -> list[Path]:
    """This worktree's hooks that have lost cairn's block, or that cairn hides though they have someone's lines.

    One whose block was edited or switched off still has it.
    """
    place = worktree.hooks_directory(repo, repo.root)
    if not _is_inside_clone(repo, place) and place not in _known_places(repo):
        return []  # other repositories may use it too, so that is for a person to decide
    paths = [place / name for name in names]
    lost = [path for path in paths if not _has_block(path) and not _obstacle(repo, _carrier(repo, path))]
    return [path for path in paths if path in lost or _is_wrongly_hidden(repo, path)]


def _has_block(path: Path) -> bool:
    """It is asked at every write, so it starts no program."""
    if hook_script.has_block(path):
        return True
    return hook_script.hands_on_to_legacy(path) and hook_script.has_block(_legacy(path))


def put_back(repo: Repo, paths: list[Path], program: str) -> None:
    for path in paths:
        _install(repo, path, program)


def remove(removal: Removal) -> None:
    for path in _files_with_block(removal.repo):
        if removal.may_change(path):
            _strip(removal.repo, path)
            removal.removed.append(path)
    if not removal.left:
        _places_file(removal.repo).delete()


def _paths(repo: Repo, names: Sequence[str]) -> list[Path]:
    places = dict.fromkeys(worktree.hooks_directory(repo, root) for root in worktree.present(repo))
    return [place / name for place in places for name in names]


def _scripts_run_for(path: Path) -> list[Path]:
    """The hook itself, and the script that it hands on to."""
    return [path, _legacy(path)] if hook_script.runs_legacy(path) else [path]


def _legacy(path: Path) -> Path:
    return path.with_name(f"{path.name}.legacy")


def _examine(repo: Repo, path: Path) -> Hook:
    if _is_wrongly_hidden(repo, path):
        return Hook(path, "has lines that are not cairn's, but cairn's entry in .git/info/exclude hides it from git")
    faults = [hook_script.fault(script, path.name) for script in _scripts_run_for(path)]
    if None in faults:
        return Hook(path)
    return Hook(path, faults[0], _obstacle(repo, _carrier(repo, path)))


def _carrier(repo: Repo, path: Path) -> Path:
    """The file for the block. `pre-commit install` rewrites its own script each time, but keeps `.legacy`."""
    if hook_script.runs_legacy(path) and not hook_script.has_block(path) and not _obstacle(repo, _legacy(path)):
        return _legacy(path)
    return path


def _obstacle(repo: Repo, path: Path) -> str | None:
    place = path.parent
    if not _is_inside_clone(repo, place) and not (place.is_dir() and repo.own_setting("core.hooksPath")):
        return f"git takes its hooks from {place}, which is not this repository's own"
    if worktree.is_tracked(repo, path):
        return f"{path} is tracked"
    if not os.path.lexists(path):
        return _obstacle_to_creating(repo, path)
    # Many hooks look at their own name or directory, so one that cannot take our lines is not moved or wrapped.
    if path.is_symlink() or not path.is_file():
        return f"{path} is a link"
    content = path.read_bytes()
    if hook_script.is_only_cairns(content):
        return None
    if worktree.could_be_committed(repo, path):
        return f"{path} is not ignored, so it may get committed"
    if not os.access(path, os.X_OK):
        return f"{path} is switched off"
    if reason := hook_script.cannot_run_lines(path):
        return f"{path} {reason}"
    return None


def _obstacle_to_creating(repo: Repo, path: Path) -> str | None:
    """In a work tree the new file has to be hidden, and that must hide nobody's own hook."""
    if worktree.is_unignored(repo, path):
        return f"a .gitignore would show {path}"
    if not worktree.could_be_committed(repo, path) and not excludes.hides(repo, path):
        return None
    if worktree.holds_tracked_files(repo, path.parent):
        return f"{path.parent} holds tracked files, so a hook there is the team's to write"
    for other in _in_every_worktree(repo, path):
        if _has_others_lines(other) and worktree.could_be_committed(repo, other):
            return f"hiding {path} would hide {other} too"
    return None


def _in_every_worktree(repo: Repo, path: Path) -> list[Path]:
    """All that one entry of the exclude file hides."""
    root = worktree.root_of(repo, path)
    return [top / path.relative_to(root) for top in worktree.present(repo)] if root else []


def _has_others_lines(path: Path) -> bool:
    return path.is_file() and not hook_script.is_only_cairns(path.read_bytes())


def _is_wrongly_hidden(repo: Repo, path: Path) -> bool:
    return _has_others_lines(path) and excludes.hides(repo, path)


def _hand_over(repo: Repo, path: Path) -> None:
    """The hook is its writer's now. cairn's lines go first, since they name a path on this machine."""
    for hook in _in_every_worktree(repo, path):
        if not hook.is_symlink() and hook_script.has_block(hook) and excludes.hides(repo, hook):
            _strip(repo, hook)
    excludes.show(repo, path)


def _is_inside_clone(repo: Repo, place: Path) -> bool:
    return place.is_relative_to(repo.common_dir) or worktree.root_of(repo, place) is not None


def _install(repo: Repo, hook: Path, program: str) -> None:
    if _is_wrongly_hidden(repo, hook):
        _hand_over(repo, hook)
    path = _carrier(repo, hook)
    if _obstacle(repo, path):
        return
    _remember_place(repo, path.parent)
    old = path.read_bytes() if path.exists() else hook_script.OWN_HEADER
    content = old
    if hook_script.is_only_cairns(old):
        excludes.hide(repo, path)
        if excludes.hides(repo, path):
            content = hook_script.OWN_HEADER + hook_script.HIDDEN_NOTE
    new = hook_script.with_block(content, hook_script.block(hook.name, program))
    if new != old:
        replace_file(path, new, 0o755)
    if not os.access(path, os.X_OK):
        path.chmod(path.stat().st_mode | stat.S_IXUSR)
    _strip_moved_copy(repo, hook, path)


def _strip_moved_copy(repo: Repo, hook: Path, carrier: Path) -> None:
    """A manager moves aside the hook that it finds. lefthook refuses to do so a second time while `.old` is there."""
    if hook_script.is_lefthooks(hook):
        copy = hook.with_name(f"{hook.name}.old")
    elif hook_script.is_pre_commits(hook) and carrier == hook:
        copy = _legacy(hook)
    else:
        return
    if not copy.is_symlink() and hook_script.has_block(copy) and not worktree.is_tracked(repo, copy):
        _strip(repo, copy)


def _strip(repo: Repo, path: Path) -> None:
    content = path.read_bytes()
    if not hook_script.is_only_cairns(content):
        replace_file(path, hook_script.without_cairn(content))
        return
    path.unlink()
    root = worktree.root_of(repo, path)
    if root and not path.is_relative_to(repo.common_dir):
        with contextlib.suppress(OSError):  # only empty ones go
            for folder in path.relative_to(root).parents[:-1]:
                (root / folder).rmdir()


def _files_with_block(repo: Repo) -> list[Path]:
    """Also where git no longer looks, and under the names that hook managers and people move a hook to."""
    places = [repo.common_dir / "hooks", *_known_places(repo)]
    for root in worktree.present(repo):
        with contextlib.suppress(CairnError):  # a worktree that git refuses to open must not keep the others' hooks
            places.append(worktree.hooks_directory(repo, root))
        places += [(root / name).parent for name in excludes.names(repo) if os.path.basename(name) in NAMES]
    candidates = {path for place in places for name in NAMES for path in place.resolve().glob(f"{name}*")}
    return sorted(path for path in candidates if not path.is_symlink() and hook_script.has_block(path))


def _places_file(repo: Repo) -> StateFile[dict[str, bool]]:
    return StateFile(repo.state_dir / "hook-places.json", dict[str, bool])


def _remember_place(repo: Repo, place: Path) -> None:
    """From the top of its worktree, so that the record holds when the clone is moved or copied."""
    root = worktree.root_of(repo, place)
    _places_file(repo).set(str(place.relative_to(root) if root else place), True)


def _known_places(repo: Repo) -> list[Path]:
    return [root / name for name in _places_file(repo).read() for root in worktree.present(repo)]
