"""Keep apart from a session's work what must neither land nor help a check. Nothing is deleted: it goes to `kept`."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from cairn import processes
from cairn.base import text
from cairn.base.statefile import StateFile
from cairn.git import excludes, landing, trees, uncommitted
from cairn.git.repo import Repo
from cairn.harness.sieve import kept_files, leftovers, packages, strays, tool_folders
from cairn.harness.sieve.strays import Stray

_NAMED = 5
_LOGS = (".log", ".pid", "nohup.out")


class _Before(NamedTuple):
    packages: Sequence[str] = ()
    is_whole: bool = False
    own_settings: Sequence[str] = ()  # what is ignored inside a folder of settings that is not ignored itself


def _store(repo: Repo) -> Path:
    return repo.git_dir / "cairn-harness" / "ignored"


def _before(repo: Repo) -> StateFile[_Before]:
    return StateFile(repo.git_dir / "cairn-harness" / "before.json", _Before)


def remember(repo: Repo) -> None:
    """What git ignores in a work tree, before a session's work gets there."""
    leftovers.remember(repo, _store(repo))
    ignored = uncommitted.untracked(repo).ignored
    installed = list(packages.installed(repo.root, ignored))
    own_settings = [path for path in ignored if _settings_folders_above(path)]
    _before(repo).write(_Before(installed, is_whole=True, own_settings=own_settings))


def _settings_folders_above(path: str) -> list[str]:
    return list(filter(tool_folders.holds_settings, kept_files.folders_above(path)))


def _were_ignored(repo: Repo) -> set[str]:
    """Files, and the folders of tools. A host's folder does not count as ignored for holding cairn's hooks."""
    own_settings = _before(repo).read().own_settings
    folders = {folder for path in own_settings for folder in _settings_folders_above(path)}
    return (leftovers.remembered(repo, _store(repo)) - folders) | set(own_settings)


def committed_though_ignored(repo: Repo, base: str) -> list[str]:
    """What a session's own `git add` took in after it had changed the rules."""
    ignored = _were_ignored(repo)
    changed = trees.differing_paths(repo, base, "HEAD") if ignored else []
    return [path for path in changed if not ignored.isdisjoint((path, *kept_files.folders_above(path)))]


def forget(repo: Repo) -> None:
    _before(repo).delete()
    leftovers.forget(_store(repo))


class Sifter:
    """Its methods take the run's work tree, or a job's."""

    def __init__(self, repo: Repo, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        self._kept_dir = repo.kept_dir
        self._say = say
        self._warn = warn
        self._hidden: list[str] = []  # for the work that is being judged
        # By session.
        self.strays: dict[str, list[Stray]] = defaultdict(list)
        self.ignored: dict[str, list[str]] = defaultdict(list)

    def kept(self, session: str) -> Path:
        return self._kept_dir / session[:8]

    def take_back_ignored(self, repo: Repo, session: str, ended_by: float = math.inf) -> None:
        """What has changed after `ended_by`, in seconds since the epoch, is someone else's."""

        def others(root: Path) -> set[Path]:
            return processes.open_files(root) | leftovers.changed_since(repo, ended_by)

        self._hide_again(repo)
        taken = leftovers.take_back(repo, _store(repo), self.kept(session), others)
        self._note_ignored(session, taken.moved)
        if taken.unrestored:
            self._warn(f"could not undo the changes to these ignored files: {text.first_few(taken.unrestored, _NAMED)}")

    def take_back_packages(self, repo: Repo, session: str, ended_by: float = math.inf) -> None:
        """After a failure. `init.sh` installs what is declared, but takes nothing else away."""
        before = _before(repo).read()
        if not before.is_whole:
            return
        new = packages.added(
            set(before.packages), set(packages.installed(repo.root, uncommitted.untracked(repo).ignored))
        )
        added = [path for path in new if os.lstat(repo.root / path).st_ctime <= ended_by]
        kept_files.take(repo.root, self.kept(session), added)
        self._note_ignored(session, added)

    def _note_ignored(self, session: str, paths: list[str]) -> None:
        if new := [path for path in paths if path not in self.ignored[session]]:
            self.ignored[session] += new
            names = text.first_few(new, _NAMED)
            self._say(f"Undid the changes to ignored files ({names}); they are in {self.kept(session)}.")

    def _hide_again(self, repo: Repo) -> list[str]:
        """A new `.gitignore` must not get a person's files committed. Returns those that cannot be hidden."""
        present = [path for path in _were_ignored(repo) if os.path.lexists(repo.root / path)]
        showing = sorted(set(present) - uncommitted.ignored_among(repo, present))
        committed = uncommitted.committed_files(repo) if showing else {}
        showing = [path for path in showing if path not in committed]
        uncommitted.unstage(repo, showing)
        hidden = [path for path in showing if strays.hide(repo, path)]
        self._hidden += hidden
        if hidden:
            self._say(f"Still ignored, now by .git/info/exclude: {text.first_few(hidden, _NAMED)}.")
        return [path for path in showing if path not in hidden and (repo.root / path).is_file()]

    def hide_logs(self, repo: Repo) -> None:
        """Those that `init.sh` or a check has just left. Once committed, each would make all evidence stale."""
        logs = [path for path in uncommitted.untracked(repo).shown if path.endswith(_LOGS)]
        if hidden := [path for path in logs if strays.hide(repo, path)]:
            self._say(f"Ignored from now on, by .git/info/exclude: {text.first_few(hidden, _NAMED)}.")

    def take_out_strays(self, repo: Repo, session: str) -> None:
        known = [Stray(path, "was ignored before the session", False) for path in self._hide_again(repo)]
        for stray in strays.take_out(repo, self.kept(session), known):
            self.strays[session].append(stray)
            self._say(f"Left {stray.path} out, since it {stray.reason}.")

    def stop_hiding(self, repo: Repo) -> None:
        """Once the session's ignore rules are gone."""
        while self._hidden:
            excludes.show(repo, repo.root / self._hidden.pop())

    def put_back_strays(self, repo: Repo, session: str) -> None:
        """After a landing, which also makes lasting what was hidden."""
        self._hidden.clear()
        strays.put_back(repo, self.kept(session), self.strays[session])

    def take_out_repositories(self, repo: Repo, session: str) -> None:
        """No ref can hold a repository that a session made inside the work tree."""
        nested = [path.removesuffix("/") for path in landing.nested_repositories(repo) if path.endswith("/")]
        kept_files.take(repo.root, self.kept(session), nested)

    def return_unhidden(self, repo: Repo, session: str) -> None:
        """What only the session's own rules made git ignore is part of its work, unless it must not be committed."""
        taken = self.ignored[session]
        still_ignored = uncommitted.ignored_among(repo, [*taken, *(f"{path}/" for path in taken)])
        for path in list(taken):
            source = kept_files.latest(self.kept(session), path)
            if source and still_ignored.isdisjoint((path, f"{path}/")) and kept_files.is_free(repo.root, path):
                kept_files.move(source, repo.root / path)
                taken.remove(path)
        self.take_out_strays(repo, session)
