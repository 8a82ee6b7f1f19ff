"""How the globs of a feature list match paths: `*` crosses folders, and a folder stands for all that is in it."""

import fnmatch
import itertools
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

_MOST_ALTERNATIVES = 256


def matches(path: str, patterns: Iterable[str]) -> bool:
    return any(_compiled(pattern).match(path) for pattern in patterns)


def matching(paths: Iterable[str], pattern: str) -> list[str]:
    return list(filter(_compiled(pattern).match, paths))


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> re.Pattern[str]:
    forms: dict[str, None] = {}
    for plain in itertools.islice(_alternatives(pattern.removeprefix("./").strip("/")), _MOST_ALTERNATIVES):
        forms |= dict.fromkeys((plain, f"{plain}/*", plain.replace("**/", "")))
    return re.compile("|".join(map(fnmatch.translate, forms)))


def _alternatives(pattern: str) -> Iterator[str]:
    """`*.{js,ts}` is `*.js` and `*.ts`."""
    pieces = re.split(r"\{([^{}]*,[^{}]*)\}", pattern)
    choices = [piece.split(",") if number % 2 else [piece] for number, piece in enumerate(pieces)]
    return map("".join, itertools.product(*choices))
