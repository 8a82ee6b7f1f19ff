"""Tell whether files have changed without reading them. Hooks import this, so it stays light."""

import os
import stat


def of_file(path: str) -> str:
    """A link's covers what it leads to. The last field is the time of the last change, which no program can set."""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return f"{os.readlink(path)} {_facts(os.stat(path)) if os.path.exists(path) else ''}"
    except (OSError, ValueError):
        return ""
    return _facts(status)


def of_tree(top: str, never_entered: str = ".git") -> list[str]:
    """Of all that is under a folder. A folder's own times are left out, since a passing draft or lock changes them."""
    try:
        with os.scandir(top) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        found = [f"{top} {os.stat(top).st_mode}"]
    except OSError:
        return [f"{top} {of_file(top)}"]
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            found.append(f"{entry.name} {of_file(entry.path)}")
        elif entry.name != never_entered:
            found += of_tree(entry.path, never_entered)
    return found


def _facts(status: os.stat_result) -> str:
    return f"{status.st_mode} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
