"""Which memory files a step wrote. Whether they are personal is decided when the turn is about to leave."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path

from cairn.base import patterns

# Stands for a file in a memory directory that is not this project's here, and so cannot be judged.
ELSEWHERE = "?"
_ANY_MEMORY = patterns.lazy(r"/\.(?:claude/projects/[^/]+/memory|gemini/tmp/[^/]+/memory|codex/memories)/")
_MAY_WRITE = patterns.lazy(r">(?![&>]| ?/dev/null)|\b(?:tee|cp|mv|python3?|perl|node)\b|\bsed\b[^|;]{0,200} -i")
_WORDS = patterns.lazy(r"""[^\s"'`;|&<>()=,]+""")
_QUOTED = patterns.lazy(r""""([^"\n]+)"|'([^'\n]+)'""")
_MOST_WORDS = 400


class MemoryWrites:
    """Files are named `AGENT/PATH`, from the top of that agent's memory directory."""

    def __init__(self, directories: Callable[[], dict[str, Path]]) -> None:
        self._find_directories = directories
        # Following links asks the disk about each folder on the way, and a session comes back to the same files.
        self._name_of = cache(lambda path, cwd: self._name(_absolute(path, cwd)))

    @cached_property
    def _directories(self) -> dict[str, str]:
        return {agent: os.path.realpath(directory) for agent, directory in self._find_directories().items()}

    def among(self, paths: Iterable[str], cwd: str) -> list[str]:
        names = (self._name_of(path, cwd) for path in paths if path and "\0" not in path)
        return list(dict.fromkeys(filter(None, names)))

    def by_command(self, command: str, cwd: str) -> list[str]:
        """Those that it names, if it looks like one that writes."""
        if not _MAY_WRITE.search(command):
            return []
        words = _WORDS.findall(re.sub(r"[\"']", "", command))
        paths = [word for word in words if "/" in word or word.endswith(".md")]
        paths += [double or single for double, single in _QUOTED.findall(command) if "/" in double + single]
        paths = list(dict.fromkeys(paths))[:_MOST_WORDS]
        written = self.among(paths, cwd)
        # After `cd DIRECTORY`, or with its name in a variable, the files are named apart from it.
        for place in (_absolute(path, cwd) for path in paths if "\0" not in path):
            if os.path.realpath(place) in self._directories.values():
                apart = [os.path.basename(path) for path in paths if path.endswith(".md")]
                written += self.among(apart, place) or [ELSEWHERE]
        return list(dict.fromkeys(written))

    def _name(self, path: str) -> str | None:
        # The file itself may be a link out of the directory, or one into it.
        folder, name = os.path.split(path)
        for real in (os.path.join(os.path.realpath(folder), name), os.path.realpath(path)):
            for agent, directory in self._directories.items():
                if real.startswith(directory + "/"):
                    return agent + real.removeprefix(directory)
        return ELSEWHERE if _ANY_MEMORY.search(path) else None


def _absolute(path: str, cwd: str) -> str:
    from_home = re.sub(r"\A(?:~|\$HOME|\$\{HOME\})(?=/)", lambda _: str(Path.home()), path)
    return os.path.normpath(os.path.join(cwd.replace("\0", ""), from_home)).encode(errors="replace").decode()
