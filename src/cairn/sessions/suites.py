"""Which tests a command runs, as far as its words tell."""

import re
from typing import NamedTuple

from cairn.base import patterns

_WORD = patterns.lazy(r"""(?:"[^"]*"|'[^']*'|\S)+""")
# They run whatever the project has set up, so they may include any other runner's tests.
_TASK_RUNNERS = frozenset(("make", "just", "task", "rake", "mise", "tox", "nox", "script"))
_PACKAGE_MANAGERS = frozenset(("npm", "pnpm", "yarn", "bun"))
_JAVASCRIPT = _PACKAGE_MANAGERS | {"jest", "vitest", "mocha", "playwright", "node"}
_PLAIN_WORDS = frozenset(("run", "test", "tests", "nextest", "--", ".", "./...", "manage.py", "unittest"))
_FILTERS = frozenset(("-k", "-m", "-run", "-t", "-g", "--grep", "--filter", "--tests", "--testNamePattern", "-Dtest"))
_ONLY_FAILED = frozenset(("--lf", "--last-failed", "--onlyFailures", "--only-failures"))
_WITH_VALUE = frozenset(("-n", "-j", "-count", "-timeout", "--timeout", "--tb", "--maxfail", "--reporter", "-parallel"))
_SUITE = patterns.lazy(r"tests?[:_-](?P<name>[\w:-]+)|(?P<whole>check|verify)")
_EVERYTHING = "all"


class Scope(NamedTuple):
    program: str
    suite: str  # such as `integration`; empty for the usual one
    places: frozenset[str]
    filters: frozenset[str]


def covers(command: str, other: str) -> bool:
    """Whether the command runs every test that the other does."""
    wide, narrow = scope(command), scope(other)
    if not _can_run(wide.program, narrow.program):
        return False
    if wide.suite not in (narrow.suite, _EVERYTHING) or not all(_admits(wanted, narrow) for wanted in wide.filters):
        return False
    if not wide.places:
        return True
    return bool(narrow.places) and all(_is_within(place, wide.places) for place in narrow.places)


def _can_run(program: str, other: str) -> bool:
    return program == other or program in _TASK_RUNNERS or (program in _PACKAGE_MANAGERS and other in _JAVASCRIPT)


def _admits(pattern: str, narrow: Scope) -> bool:
    """Runners match a part of a test's name, so a shorter pattern takes in more."""
    return any(part in other for part in pattern.split("|") for other in narrow.filters)


def _is_within(place: str, places: frozenset[str]) -> bool:
    return any(place == outer or place.startswith((f"{outer}/", f"{outer}::")) for outer in places)


def scope(command: str) -> Scope:
    words = iter(_WORD.findall(re.sub(r"^\S*python[\d.]* (?:-\w+ )*?-m ", "", command)))
    program = next(words, "").rpartition("/")[2]
    suite, places, filters = "", set(), set()
    for word in words:
        flag, _, value = word.partition("=")
        if flag in _FILTERS:
            filters.add((value or next(words, flag)).strip("\"'"))
        elif flag in _ONLY_FAILED:
            filters.add(flag)
        elif flag == "-tags":
            suite = value or next(words, "")
        elif word in _WITH_VALUE:
            next(words, None)
        elif named := _SUITE.fullmatch(word) if program in _TASK_RUNNERS | _PACKAGE_MANAGERS else None:
            suite = _EVERYTHING if named["whole"] or named["name"] == "ci" else named["name"]
        elif word not in _PLAIN_WORDS and not word.startswith("-"):
            places.add(word.strip("\"'").removeprefix("./").removesuffix("...").rstrip("/"))
    is_script = re.fullmatch(r"(?:run[_-])?tests?(?:\.sh)?", program)
    return Scope("script" if is_script else program, suite, frozenset(places), frozenset(filters))
