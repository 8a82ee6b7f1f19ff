"""The directories that one of Cursor's folders may stand for. Its name has only their ASCII letters and digits."""

import os
from collections.abc import Iterator
from pathlib import Path

from cairn.base import host_homes


def projects_of(transcript: Path) -> Iterator[str]:
    name = transcript.relative_to(Path(host_homes.cursor(), "projects")).parts[0]
    return (path for path in _spelling(_words(name), "/") if name in host_homes.cursor_names(path))


def _words(name: str) -> list[str]:
    squeezed, _ = host_homes.cursor_names(name)
    return squeezed.split("-") if squeezed else []


def _spelling(words: list[str], directory: str) -> Iterator[str]:
    """The directories from this one down whose further names have just these words."""
    if not words:
        yield directory
    try:
        names = os.listdir(directory)
    except OSError:  # it may still be entered
        names = ["-".join(words[:count]) for count in range(1, len(words) + 1)]
    for name in names:
        own = _words(name)
        if own != words[: len(own)]:
            continue
        path = os.path.join(directory, name)
        could_loop = not own and os.path.islink(path)
        if os.path.isdir(path) and not could_loop:
            yield from _spelling(words[len(own) :], path)
