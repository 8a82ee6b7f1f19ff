"""Everything but the time that a session's start depends on, as a digest. Hooks import this, so it stays light."""

import os
import sys

from cairn.base import machine, stamps
from cairn.clone import memory_seen, prepared, silence, spool
from cairn.git import identity
from cairn.git.glance import Glance
from cairn.git.locate import Location

try:
    from _blake2 import blake2b as _hash  # hashlib would load OpenSSL
except ImportError:  # a build of Python may leave it out
    from hashlib import sha256 as _hash  # type: ignore[assignment]

_VARIABLES = (
    *("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "TZ", "TZDIR", "CAIRN_SYNC"),
    *("EMAIL", "LOGNAME", "USER", "LNAME", "USERNAME"),
    *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_ATTR_NOSYSTEM", "GIT_ATTR_SOURCE"),
    *("GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE"),
    *("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_DISABLE_AUTO_MEMORY", "CLAUDE_CODE_PROJECT_DIR_NAME"),
    *("CLAUDE_CODE_REMOTE_MEMORY_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"),
)
# In the state directory, all counts but what hooks write at every call, and caches that change no answer.
_PASSING = ("spool", "fired", "given", "calls", "messages", "turns", "transcripts", "reverts.json", "lock", "wakeups")
_PASSING_PREFIXES = (prepared.PREFIX, spool.PROBLEMS, "index.sqlite", memory_seen.NAME)
_PASSING_SUFFIXES = (".lock", ".tmp")
_SHARED_BY_WORKTREES = ("refs", "packed-refs", "reftable", "logs", "info", "shallow", "objects/info")
_OF_A_WORKTREE = ("HEAD", "gitdir", "logs", "reftable", "rebase-merge/head-name", "rebase-apply/head-name")
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def variables() -> dict[str, str]:
    return {name: os.environ[name] for name in _VARIABLES if name in os.environ} | identity.from_environment()


def of_files(location: Location, files: list[str], trees: list[str], agent: str) -> list[str]:
    """Of those named, and of those that count in every clone. By its start, the agent's own hooks have fired."""
    state_dir, common = location.state_dir, location.common_dir
    trees = [*trees, silence.lasting_place(common), os.path.join(machine.data_dir(), "machines")]
    trees += [os.path.join(state_dir, name) for name in _names(state_dir) if not _is_passing(name)]
    trees += [os.path.join(common, name) for name in ("HEAD", *_SHARED_BY_WORKTREES)]
    for worktree in _names(os.path.join(common, "worktrees")):
        trees += [os.path.join(common, "worktrees", worktree, name) for name in _OF_A_WORKTREE]
    trees += [os.path.join(location.git_dir, name) for name in _OF_A_WORKTREE if name.startswith("rebase")]
    # An object can come or go with no ref moving.
    folders = [os.path.join(store, name) for store in _object_stores(common) for name in _names(store)]
    found = [stamps.of_file(path) for path in (*files, *folders, "/etc/localtime", "/etc/machine-id")]
    found += [stamp for top in trees for stamp in stamps.of_tree(top)]
    found += stamps.of_tree(_PACKAGE, never_entered="__pycache__")
    return [*found, *sorted({agent, *_names(os.path.join(state_dir, "fired"))})]


def of_process(location: Location, environment: dict[str, str]) -> list[str]:
    who = (location.work_tree, machine.name(), os.geteuid(), sys.version, sorted(environment.items()))
    return [ascii(who)]


def of_git(glance: Glance) -> list[str]:
    return [os.fsdecode(glance.status), os.fsdecode(glance.settings)]


def digest(facts: list[str]) -> str:
    """Git's settings can hold passwords, so the facts themselves are not kept."""
    return _hash("\0".join(facts).encode(errors="surrogatepass"), usedforsecurity=False).hexdigest()


def _object_stores(common_dir: str) -> list[str]:
    """The clone's own, and those that it borrows from, as after `git clone --reference`."""
    stores = [os.path.join(common_dir, "objects")]
    for store in stores:  # which grows
        try:
            with open(os.path.join(store, "info", "alternates"), "rb") as file:
                named = os.fsdecode(file.read()).splitlines()
        except OSError:
            continue
        borrowed = (os.path.realpath(os.path.join(store, line)) for line in named if line)
        stores += [path for path in borrowed if path not in stores]
    return stores


def _is_passing(name: str) -> bool:
    return name in _PASSING or name.startswith(_PASSING_PREFIXES) or name.endswith(_PASSING_SUFFIXES)


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
