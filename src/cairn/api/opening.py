"""What every method does around its own work: open a workspace, catch up, word the errors, and tidy up."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cairn.base.errors import (
    CairnError,
    ConsentError,
    DeclinedError,
    GitError,
    NotARepositoryError,
    OnWindowsError,
    describe,
)
from cairn.base.progress import OnProgress, unreported
from cairn.git.locate import locate

if TYPE_CHECKING:
    from cairn.git.repo import Repo
    from cairn.workspace import Workspace

Warn = Callable[[str], None]
Ask = Callable[[ConsentError], bool]
Progress = Callable[[int, int], None]  # how much is done, and the total
PathName = str | os.PathLike[str]


def log_warning(message: str) -> None:
    import logging

    logger = logging.getLogger("cairn")
    if logger.hasHandlers():  # without one, logging would print it
        logger.warning("%s", message)


def ignore(*_: object) -> None:
    """For a callback that the caller did not give."""


@contextmanager
def described_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # from the caller's own stream, whose reader has had enough
    except OSError as error:
        raise describe(error) from error


def confirm(request: ConsentError, yes: bool, ask: Ask | None) -> None:
    """Returns only if there is consent."""
    if yes:
        return
    if ask is None:
        raise request
    if not ask(request):
        raise DeclinedError


class Opened:
    """Each call opens its own workspace, so calls may come from any thread, and each sees the present branch."""

    def __init__(self, path: Path, on_warning: Warn, ask: Ask | None, on_progress: OnProgress = unreported) -> None:
        self._path = path
        self._on_warning = on_warning
        self._ask = ask
        self._on_progress = on_progress
        self._is_closed = False
        self._last_repo: Repo | None = None

    @classmethod
    def open(
        cls,
        path: PathName = ".",
        *,
        on_warning: Warn = log_warning,
        ask: Ask | None = None,
        on_progress: OnProgress = unreported,
    ) -> Self:
        """Open the repository around a directory. Relative paths in later calls start from there.

        `on_warning` gets each warning; by default they go to the logger `cairn`. `ask` decides what needs consent;
        without it, such a call raises `ConsentError` unless it is given `yes=True`. `on_progress(what, done, total)`
        follows the work that grows with the log, in whichever call it comes up: indexing, and a push's or pull's steps.
        """
        if sys.platform == "win32":
            raise OnWindowsError
        try:
            directory = Path(path).absolute()
        except FileNotFoundError:
            raise CairnError("the current directory no longer exists", "change to the project's") from None
        with described_errors():
            if not directory.is_dir():
                raise NotARepositoryError(f"{directory} is not a directory", "name one in a git repository")
            locate(str(directory))
        return cls(directory, on_warning, ask, on_progress)

    def close(self) -> None:
        """Refuse further calls."""
        self._is_closed = True
        self._last_repo = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def author(self) -> str:
        """Who is writing, as `Name <email>`."""
        if repo := self._last_repo:
            return repo.author
        with self._workspace() as workspace:
            return workspace.repo.author

    @contextmanager
    def _workspace(self) -> Iterator["Workspace"]:
        """As it is, with no catch-up."""
        from cairn.workspace import Workspace

        if self._is_closed:
            raise CairnError("this Cairn is closed", "open another with `Cairn.open()`")
        with described_errors():
            workspace = Workspace(self._path, self._on_warning)
            workspace.on_progress = self._on_progress
            self._last_repo = workspace.repo
            try:
                yield workspace
            except GitError as error:
                from cairn.git import soundness

                raise soundness.local_damage(workspace.repo) or error from None
            finally:
                workspace.close()

    @contextmanager
    def _reading(self, with_memory: bool = True) -> Iterator["Workspace"]:
        """Leaves no trace in a clone that does not use cairn."""
        from cairn import catchup

        with self._workspace() as workspace:
            catchup.before_reading(workspace, with_memory)
            yield workspace

    @contextmanager
    def _writing(self, with_memory: bool = True) -> Iterator["Workspace"]:
        from cairn import catchup
        from cairn.install import presence
        from cairn.recall import cueing, projects

        with self._workspace() as workspace:
            catchup.before_writing(workspace, with_memory)
            presence.keep_git_hooks(workspace)
            try:
                yield workspace
            finally:
                projects.remember(workspace)
            with catchup.tolerated(workspace, "recall at a prompt may miss the latest notes"):
                cueing.renew_if_few(workspace)

    def _changing(self, dry_run: bool) -> AbstractContextManager["Workspace"]:
        return self._reading() if dry_run else self._writing()

    def _confirm(self, request: ConsentError, yes: bool) -> None:
        confirm(request, yes, self._ask)

    def _located(self, path: PathName) -> Path:
        return self._path / path

    def _typed(self, path: PathName) -> Path:
        """As `_located`, but left as it was typed where that means the same, so that messages repeat it."""
        with suppress(FileNotFoundError):
            if Path.cwd() == self._path:
                return Path(path)
        return self._located(path)
