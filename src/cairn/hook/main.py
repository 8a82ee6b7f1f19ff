"""`cairn-hook`: ring the doorbell and get out of the way.

Whatever happens this exits 0, because exit 2 blocks an agent. Its caller waits for it, so it imports almost nothing.
"""

import os
import sys

from cairn import spool
from cairn.errors import NotARepositoryError
from cairn.git.locate import Location, locate


def main() -> None:
    try:
        arguments = sys.argv[1:]
        if arguments[:1] == ["git"]:
            _git(arguments[1])
    except NotARepositoryError:
        pass
    except BaseException as error:
        print(f"cairn-hook: {error!r}", file=sys.stderr)


def _git(name: str) -> None:
    location = locate(".")
    rebasing = location.rebasing()
    if name == "post-rewrite":
        spool.ring(location.state_dir, {"hook": name, "rewritten": sys.stdin.buffer.read().decode(errors="replace")})
    elif not rebasing:  # a rebase fires post-commit for each pick, and ends with post-rewrite
        head = location.head()
        branch = head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else None
        spool.ring(location.state_dir, {"hook": name, "commit": location.loose_head_commit(), "branch": branch})
    else:
        return
    start_catch_up(location)


def start_catch_up(location: Location) -> None:
    root = location.work_tree or location.git_dir
    if os.environ.get("CAIRN_HOOK_WAIT") == "1":
        from cairn.hook import background

        background.catch_up(root, wait=30)
        return
    # No stream is inherited, or the caller would wait for the child. -P keeps the project's own files off sys.path.
    streams = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1, 2)]
    command = [sys.executable, "-P", "-m", "cairn.hook.background", root]
    os.posix_spawn(sys.executable, command, os.environ, file_actions=streams, setsid=True)
