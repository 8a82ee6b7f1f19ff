"""A clone that is opened with nobody watching."""

from functools import partial
from pathlib import Path

from cairn.api.opening import Opened
from cairn.base import masking
from cairn.clone import spool
from cairn.git.locate import locate


class ForHooks(Opened):
    """Warnings go to the problem log, which `doctor` shows."""

    def __init__(self, root: str) -> None:
        super().__init__(Path(root), partial(_log_problem, locate(root).state_dir), None)


def _log_problem(state_dir: str, message: str) -> None:
    spool.log_problem(state_dir, masking.mask(message))
