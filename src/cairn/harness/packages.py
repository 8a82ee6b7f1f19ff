"""What is installed in a work tree's ignored dependency folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from cairn.harness import tool_folders

# Where packages lie in a folder of npm's, and in a virtual environment.
_PACKAGES = {"node_modules": ("*", "@*/*", ".bin/*"), "": ("lib/python*/site-packages/*", "bin/*")}


def installed(root: Path, ignored: Iterable[str]) -> Iterator[str]:
    """Each such folder among the ignored paths, and then its packages."""
    for folder in ignored:
        if tool_folders.is_installed(f"{root}/{folder}"):
            yield folder
            for pattern in _PACKAGES.get(os.path.basename(folder), _PACKAGES[""]):
                yield from (path.relative_to(root).as_posix() for path in (root / folder).glob(pattern))
