"""Add cairn's lines to git's hooks and take them out again, leaving other people's bytes as they were."""

import os
import re
import shlex
from pathlib import Path

from cairn.errors import CairnError
from cairn.git import worktree
from cairn.git.repo import Repo
from cairn.statefile import replace_file

NAMES = ("post-commit", "post-merge", "post-rewrite")

_SHELL = re.compile(rb"#!\s*\S*/(?:env +(?:-S +)?)?(?:ba|da|k|z|a)?sh\b[^\r\n]*\n")
_BLOCK = re.compile(rb"# cairn: begin\n.*?# cairn: end\n", re.DOTALL)
_OWN_HEADER = b"#!/bin/sh\n# Created by `cairn hook setup`; `cairn hook remove` deletes it.\n"


def directory(repo: Repo) -> Path:
    return (repo.root / repo.read("rev-parse", "--git-path", "hooks")).resolve()


def install(repo: Repo, program: str) -> dict[str, str | None]:
    """Install each hook. The result gives, for each, why it was left alone, or None."""
    place = directory(repo)
    own = any(place.is_relative_to(root) for root in (repo.common_dir, *worktree.roots(repo)))
    if not own and (not place.is_dir() or repo.ask("config", "--local", "core.hooksPath") is None):
        return dict.fromkeys(NAMES, f"core.hooksPath names {place}, which is not this repository's own")
    return {name: _install(repo, place / name, _block(name, program)) for name in NAMES}


def remove(repo: Repo) -> list[Path]:
    removed, tracked = [], []
    # The pre-commit framework moves a hook that it finds to `.legacy`.
    for place in dict.fromkeys((directory(repo), repo.common_dir / "hooks")):
        for path in (place / f"{name}{suffix}" for name in NAMES for suffix in ("", ".legacy")):
            if not _has_block(path):
                continue
            if worktree.is_tracked(repo, path):
                tracked.append(path)
                continue
            rest = _BLOCK.sub(b"", path.read_bytes())
            if rest == _OWN_HEADER:
                path.unlink()
                worktree.set_excluded(repo, path, False)
            else:
                replace_file(path, rest)
            removed.append(path)
    if tracked:
        raise CairnError(f"{tracked[0]} is tracked now, so cairn's block in it was left", "delete the block by hand")
    return removed


def installed(repo: Repo) -> list[str]:
    place = directory(repo)
    return [name for name in NAMES if _has_block(place / name) or _has_block(place / f"{name}.legacy")]


def _has_block(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and bool(_BLOCK.search(path.read_bytes()))


def _install(repo: Repo, path: Path, block: bytes) -> str | None:
    if worktree.is_tracked(repo, path):
        return f"{path} is tracked"
    if not os.path.lexists(path):
        worktree.set_excluded(repo, path, True)
        replace_file(path, _OWN_HEADER + block, 0o755)
        return None
    if worktree.could_be_committed(repo, path):
        return f"{path} is not ignored, so it may get committed"
    # Many hooks look at their own name or directory, so one that cannot take our lines is not moved or wrapped.
    if path.is_symlink() or not path.is_file():
        return f"{path} is a link"
    if not os.access(path, os.X_OK):
        return f"{path} is switched off"
    content = path.read_bytes()
    shebang = _SHELL.match(content)
    if _BLOCK.search(content):
        replace_file(path, _BLOCK.sub(lambda _: block, content))
    elif not shebang:
        return f"{path} is not a shell script"
    elif not _has_block(path.with_name(f"{path.name}.legacy")):
        # At the top, because the script may end in `exec` or `exit`.
        replace_file(path, shebang[0] + block + content[shebang.end() :])
    return None


def _block(name: str, program: str) -> bytes:
    call = f'{shlex.quote(program)} git {name} "$@"'
    if name == "post-rewrite":
        # The rest of the script needs the list on stdin too.
        lines = (
            "cairn_rewritten=$(cat)\n"
            f"printf '%s\\n' \"$cairn_rewritten\" | {call} >/dev/null 2>&1 || :\n"
            "exec <<CAIRN_INPUT\n$cairn_rewritten\nCAIRN_INPUT\n"
        )
    else:
        lines = f"{call} </dev/null >/dev/null 2>&1 || :\n"
    return os.fsencode(f"# cairn: begin\n{lines}# cairn: end\n")
