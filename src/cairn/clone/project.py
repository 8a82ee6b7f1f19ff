"""A repository together with cairn's settings, state files and lock."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path

from cairn.base.errors import CairnError
from cairn.base.locks import Lock
from cairn.base.progress import OnProgress, unreported
from cairn.base.records import Record
from cairn.base.statefile import StateFile
from cairn.clone import tombstones
from cairn.clone.config import SETTINGS, Config, Setting
from cairn.clone.silence import Silence
from cairn.git import history, refs
from cairn.git.repo import Repo


class Project:
    def __init__(self, start: Path, warn: Callable[[str], None]) -> None:
        self.repo = Repo(start)
        self.silence = Silence(self.repo.state_dir)
        self._warn = warn
        self.on_progress: OnProgress = unreported
        self._lock = Lock(self.repo.state_dir / "lock", "another cairn process is working in this clone")
        self.snapshot_failures: dict[str, CairnError] = {}  # by agent, in this process's catch-up
        self._warned: set[str] = set()
        self._purged: tuple[str | None, tombstones.Purged] = (None, tombstones.Purged())

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)

    @property
    def known_settings(self) -> Mapping[str, Setting]:
        return SETTINGS

    @cached_property
    def config(self) -> Config:
        return Config(self.repo.work_tree, self.repo.state_dir, self.warn, self.known_settings)

    def reread_config(self) -> None:
        self.__dict__.pop("config", None)

    def mend_config(self) -> None:
        """Call before a setting is changed."""
        self.config = Config(self.repo.work_tree, self.repo.state_dir, self.warn, self.known_settings, mending=True)

    @cached_property
    def default_branch(self) -> history.DefaultBranch:
        return history.default_branch(self.repo, self.config["default_branch"])

    def refresh(self) -> None:
        """Forget the answers that a commit or a fetch may have changed."""
        self.__dict__.pop("default_branch", None)

    def state(self, name: str, shape: type[Record]) -> StateFile[Record]:
        return StateFile(self.repo.state_dir / f"{name}.json", shape)

    @property
    def in_use(self) -> bool:
        """Whether cairn has ever written here. Until it has, reading must leave no trace."""
        return self.repo.state_dir.is_dir() or bool(self.repo.refs(refs.ROOT))

    @cached_property
    def writable(self) -> bool:
        if not all(os.access(self.repo.common_dir / name, os.W_OK) for name in (".", "objects", "refs")):
            return False
        try:
            # Some sandboxes refuse a write that `access` allows.
            os.close(os.open(self.repo.state_dir / "lock", os.O_WRONLY))
        except FileNotFoundError:
            pass
        except OSError:
            return False
        return not self.repo.state_dir.exists() or os.access(self.repo.state_dir, os.W_OK)

    def purged(self) -> tombstones.Purged:
        tip = self.repo.tip(refs.TOMBSTONES)
        if tip != self._purged[0]:
            self._purged = tip, tombstones.read(self.repo, tombstones.stones(self.repo, tip))
        return self._purged[1]

    def locked(self, seconds: float = 60) -> AbstractContextManager[None]:
        """Hold the clone's lock, which guards memory directories and state files."""
        return self._lock.held(seconds)

    def exchanging(self, seconds: float = 300) -> AbstractContextManager[None]:
        """One push or pull at a time. This is not the clone's lock, which is never held across the network."""
        return Lock(self.repo.state_dir / "exchange.lock", "another push or pull is running in this clone").held(
            seconds
        )
