"""The short-lived catch-up that a hook starts."""

import sys
from pathlib import Path

from cairn import catchup
from cairn.base import masking
from cairn.base.errors import BusyError
from cairn.clone import spool
from cairn.git.locate import Location, locate
from cairn.install import setup
from cairn.recall import overview
from cairn.workspace import Workspace


def open_workspace(location: Location) -> Workspace:
    """With warnings going to the problem log, since nobody is watching."""
    root = Path(location.work_tree or location.git_dir)
    return Workspace(root, lambda message: spool.log_problem(location.state_dir, masking.mask(message)))


def catch_up(location: Location) -> None:
    try:
        catchup.run(workspace := open_workspace(location), wait=2)
        setup.keep_git_hooks(workspace)
        catchup.back_up(workspace)
        overview.remember(workspace)
    except BusyError:
        return  # the lock's holder looks at the spool again when it is done
    except Exception as error:
        spool.log_problem(location.state_dir, masking.mask(f"catch-up failed: {type(error).__name__}: {error}"))


if __name__ == "__main__":
    catch_up(locate(sys.argv[1]))
