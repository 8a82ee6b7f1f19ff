"""Which tests a command runs, as far as its words tell. An unknown option may add some or leave some out."""

import posixpath
import re
from typing import NamedTuple

from cairn.base import patterns

_WORD = patterns.lazy(r"""(?:"[^"]*"|'[^']*'|\S)+""")
# They run whatever the project has set up, so they may include any other runner's tests.
_TASK_RUNNERS = frozenset(("make", "just", "task", "rake", "mise", "tox", "nox", "script"))
_PACKAGE_MANAGERS = frozenset(("npm", "pnpm", "yarn", "bun"))
_JAVASCRIPT = _PACKAGE_MANAGERS | {"jest", "vitest", "mocha", "node"}
# Browser tests are seldom part of the usual suite.
_RUN_APART = frozenset(("playwright",))
_GO = frozenset(("go", "gotestsum"))
_PLAIN_WORDS = frozenset(("run", "test", "tests", "nextest", "--", "manage.py", "unittest"))
_FILTERS = frozenset(("-k", "-m", "-run", "-t", "-g", "--grep", "--filter", "--tests", "--testNamePattern", "-Dtest"))
# These change how tests are run or reported, and not which.
_HARMLESS = patterns.lazy(
    r"-[qvxslB]+|-r[a-zA-Z]{1,2}|-[nj](?:\d+|auto)|--?(?:verbose|quiet|silent|json|failfast|exitfirst|bail|ci|run)"
    r"|--?(?:no-?)?(?:colou?r|cov|capture|header|summary|fail-fast|watch)[\w-]*"
    r"|--(?:runInBand|locked|offline|disable-warnings|showlocals|ff|failed-first|batch-mode|info|strict-markers)"
)
_HARMLESS_WITH_VALUE = patterns.lazy(
    r"-[njW]|--?(?:count|timeout|parallel)|--(?:tb|maxfail|reporter|durations|cov|cov-report|basetemp|junitxml)"
    r"|--(?:test-threads|dist)"
)
# These run more tests, or the same ones more strictly.
_WIDENING = frozenset(
    (
        "--workspace",
        "--workspaces",
        "--all",
        "--all-features",
        "--all-targets",
        "--include-ignored",
        "-race",
        "--release",
    )
)
_NARROWING = patterns.lazy(r"-k.+|-short|--(?:lf|last-failed|ignore|deselect|lib|test|changed|onlyChanged)(?:=.*)?|-p")
# Taken out before the words are read. `--color` is here since its value is optional.
_NOISE = patterns.lazy(r"^\S*python[\d.]* (?:-\w+ )*?-m | -p no:\S+| --colou?r (?:yes|no|auto|always|never)\b")
_SUITE = patterns.lazy(r"tests?[:_-](?P<name>[\w:-]+)|(?P<whole>check|verify)")
_EVERYTHING = "all"


class _Place(NamedTuple):
    path: str  # from the top of the work tree
    is_whole: bool  # with all that lies under it

    def holds(self, other: "_Place") -> bool:
        if not self.is_whole:
            return self == other
        return self.path in (".", other.path) or other.path.startswith((f"{self.path}/", f"{self.path}::"))


class _Scope(NamedTuple):
    program: str
    suite: str  # such as `integration`; empty for the usual one
    places: list[_Place]
    filters: list[str]
    options: set[str]


def covers(command: str, other: str, directory: str = "", other_directory: str = "") -> bool:
    """Whether the command runs every test that the other does, each in its directory."""
    wide, narrow = _scope(command, directory), _scope(other, other_directory)
    if not _can_run(wide.program, narrow.program) or wide.suite not in (narrow.suite, _EVERYTHING):
        return False
    if wide.program in _PACKAGE_MANAGERS and directory != other_directory:
        return False  # each package has scripts of its own
    if (wide.options - narrow.options) - _WIDENING:
        return False
    if wide.program == narrow.program and not all(map(_NARROWING.fullmatch, narrow.options - wide.options)):
        return False
    if not all(any(_admits(wanted, pattern) for pattern in narrow.filters) for wanted in wide.filters):
        return False
    return all(any(outer.holds(place) for outer in wide.places) for place in narrow.places)


def _can_run(program: str, other: str) -> bool:
    if program == other or other in _RUN_APART:
        return program == other
    return program in _TASK_RUNNERS or (program in _PACKAGE_MANAGERS and other in _JAVASCRIPT)


def _admits(pattern: str, other: str) -> bool:
    """Runners match a part of a test's name, so a shorter pattern takes in more. An expression is not worked out."""
    if " " in pattern or " " in other:
        return pattern == other
    return all(any(part in name for part in pattern.split("|")) for name in other.split("|"))


def _scope(command: str, directory: str) -> _Scope:
    words = iter(_WORD.findall(_NOISE.sub("", command)))
    program = next(words, "").rpartition("/")[2]
    suite, paths, filters, options = "", [], [], set()
    for word in words:
        flag, _, value = word.partition("=")
        if flag in _FILTERS:
            filters.append((value or next(words, flag)).strip("\"'"))
        elif flag == "-tags":
            suite = value or next(words, "")
        elif _HARMLESS_WITH_VALUE.fullmatch(flag):
            if not value:
                next(words, None)
        elif program in _TASK_RUNNERS | _PACKAGE_MANAGERS and (named := _SUITE.fullmatch(word)):
            suite = _EVERYTHING if named["whole"] or named["name"] == "ci" else named["name"]
        elif word in _PLAIN_WORDS or _HARMLESS.fullmatch(flag):
            continue
        elif word.startswith("-"):
            options.add(word)
        else:
            paths.append(word.strip("\"'"))
    places = [_place(program, directory, path) for path in paths or ["."]]
    is_script = re.fullmatch(r"(?:run[_-])?tests?(?:\.sh)?", program)
    return _Scope("script" if is_script else program, suite, places, filters, options)


def _place(program: str, directory: str, path: str) -> _Place:
    """Go runs only the package that is named, unless its name ends in three dots."""
    is_whole = program not in _GO or path.endswith("...")
    return _Place(posixpath.normpath(posixpath.join(directory, path.removesuffix("..."))), is_whole)
