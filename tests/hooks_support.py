"""What the tests of git's hooks ask: does git call cairn, what does doctor say, and what is left after a removal."""

import json
import os
import shutil

from sessions_support import Session
from support import texts


def doctor(clone, *arguments, about="git"):
    """The findings on one source's hooks."""
    checks = json.loads(clone.run("doctor", "--json", *arguments).stdout)["checks"]
    return [each for each in checks if each["check"] == "hooks" and each["text"].startswith(f"{about}:")]


def statuses(clone, *arguments, about="git"):
    return {each["status"] for each in doctor(clone, *arguments, about=about)}


def commit_calls_cairn(clone):
    """Make a commit, and see whether a hook ran for it."""
    shutil.rmtree(clone.state_dir / "fired", ignore_errors=True)
    clone.git("commit", "-q", "--allow-empty", "-m", "Probe")
    return (clone.state_dir / "fired/git").exists()


def start_session(clone):
    Session(clone).start()


def reasons(clone, commit):
    return texts(clone.json("recall", "why", commit)["decisions"])


def worktree(clone, branch="side"):
    clone.git("worktree", "add", "-q", "-b", branch, clone.home / branch)
    return clone.at(clone.home / branch)


def leftovers(clone):
    """The files in the person's home that are or name cairn's hooks, apart from what it has recorded."""
    found = []
    for folder, folders, names in os.walk(clone.home):
        folders[:] = [name for name in folders if name not in ("objects", "logs", "refs", ".local", ".cache")]
        if folder == str(clone.state_dir):
            found += [name for name in folders if name == "originals"]
            folders.clear()
            continue
        for name in names:
            with open(path := os.path.join(folder, name), "rb") as file:
                content = file.read()
            if any(
                mark in content for mark in (b"cairn-hook", b"# cairn", b"cairn hook", b'"cairn"', b"cairn capture")
            ):
                found.append(path)
    return found
