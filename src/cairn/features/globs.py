"""How the globs of a feature list match paths: `*` crosses folders, and a folder stands for all that is in it."""

import fnmatch
import re
from collections.abc import Iterable
from functools import lru_cache


def matches(path: str, patterns: Iterable[str]) -> bool:
    return any(_compiled(pattern).match(path) for pattern in patterns)


def matching(paths: Iterable[str], pattern: str) -> list[str]:
    return list(filter(_compiled(pattern).match, paths))


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> re.Pattern[str]:
    plain = pattern.removeprefix("./").strip("/")
    forms = dict.fromkeys((plain, f"{plain}/*", plain.replace("**/", "")))
    return re.compile("|".join(map(fnmatch.translate, forms)))
