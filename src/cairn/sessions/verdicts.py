"""Find test runs among shell commands. A pipe hides the exit status, so the runner's output gives the verdict."""

import re
from typing import NamedTuple

from cairn.base import patterns

_HEREDOC = patterns.lazy(r"<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\s*\1\b|\Z)", re.DOTALL)
_SEGMENT = patterns.lazy(r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[<>]&|&>|[^;&|\n()])+""", re.DOTALL)
_PREFIX = patterns.lazy(
    r"""\s*(?:(?:\w+=(?:"[^"]*"|'[^']*'|\S*)|g?timeout(?: -\S+)* \d\S*|time|env|nice|sudo|exec|then|do|\{|npx|bunx"""
    r"""|(?:uv|poetry|pipenv|pdm|hatch) run(?: --\S+)*|(?:bundle|pnpm) exec|mise (?:exec|x) --)\s+)*"""
)
_RUNNER = patterns.lazy(
    r"(?:\S*/)?(?:pytest|py\.test|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|gotestsum|prove|bats"
    r"|python[\d.]* (?:-\w+ )*?(?:-m (?:pytest|unittest)|manage\.py test)|node --test|cargo nextest"
    r"|(?:go|cargo|dotnet|mix|swift|deno|bun|playwright|rails|bazel|flutter) test"
    r"|(?:mvnw?|gradlew?) (?:\S+ )*?(?:test|verify|check)"
    r"|(?:make|just|task|rake|mise|npm|pnpm|yarn|bun)(?: -\S+)*(?: run)?"
    r" (?:[\w:-]*[:_-])?(?:tests?(?:[:_-][\w:-]*)?|check)"
    r")(?=\s|$)|\S*/(?:run[_-])?tests?(?:\.sh)?(?=\s|$)"
)
_FAILED = patterns.lazy(
    r"\b[1-9]\d* (?:failed|failing|failures?)\b|\b[1-9]\d* errors? in [\d.]+s"
    r"|^\W*(?:\[[\w:-]+\] )?(?:--- )?FAIL(?:ED|URES)?\b"
    r"|test result: FAILED|^[#ℹ] fail [1-9]|(?:Failures|Errors|Failed): +[1-9]|BUILD FAIL|\[(?:build|setup) failed\]"
    r"|\b[1-9]\d* tests? failed|ERROR task failed|^make.*\*\*\* .*Error",
    re.MULTILINE,
)
_PASSED = patterns.lazy(
    r"\b[1-9]\d* (?:passed|passing)\b|^(?:\[[\w:-]+\] )?(?:ok\s+\S+|PASS$|OK(?: \(.*\))?$)|test result: ok|^[#ℹ] fail 0"
    r"|\b0 failures\b|Failures: 0, Errors: 0|BUILD SUCCESS|100% tests passed|All tests successful|^DONE \d+ tests",
    re.MULTILINE,
)
_FAILING_TEST = patterns.lazy(
    r"^(?:FAILED|ERROR) (\S+::\S+)|--- FAIL: (\S+)|^test (\S+) \.\.\. FAILED"
    r"|^(?:FAIL|ERROR): (\w+) \(|^ ?FAIL +(\S+\.\w+)$",
    re.MULTILINE,
)
_COLOUR = patterns.lazy(r"\x1b\[[\d;]*[A-Za-z]")
_JUDGED_CHARACTERS = 20_000
_LAST_WORDS_CHARACTERS = 200
_MOST_FAILING_TESTS = 5
_TEST_NAME_CHARACTERS = 150
_TAIL_LINES = 8
_TAIL_LINE_CHARACTERS = 300


class Run(NamedTuple):
    runner: str
    verdict: str  # passed, failed or unknown
    failed: list[str]


def segments(command: str) -> list[str]:
    """The simple commands of a shell line, outside heredocs, each without its variables and wrappers."""
    commands = _SEGMENT.findall(_HEREDOC.sub(r"\2", command))
    bare = (_PREFIX.sub("", simple, count=1).strip() for simple in commands)
    return list(filter(None, bare))


def commits(part: str) -> bool:
    return bool(re.match(r"git (-\S+ \S+ )*commit\b", part))


def without_heredocs(command: str) -> str:
    """A heredoc is a file's content or a message, which captured steps do not keep."""
    return _HEREDOC.sub(r"<<\1\2 …", command)


def read(parts: list[str], status: str | None, output: str) -> Run | None:
    runners = [part for part in parts if _runs_tests(part)]
    if not runners or status == "denied":
        return None
    runner = runners[-1]
    output = _COLOUR.sub("", output[-_JUDGED_CHARACTERS:]).replace("\r", "")
    without_redirections = re.sub(r"\s+(?:\d?>|&>).*", "", runner, flags=re.DOTALL)
    return Run(without_redirections, _verdict(parts, runner, status == "failed", output), _failing_tests(output))


def moves(parts: list[str]) -> list[str]:
    """Where each `cd` before the last test run went."""
    last = max((position for position, part in enumerate(parts) if _runs_tests(part)), default=0)
    return [part.removeprefix("cd ").strip("\"' ") for part in parts[:last] if part.startswith("cd ")]


def _runs_tests(part: str) -> bool:
    return bool(_RUNNER.match(part)) and not re.search(r" --(help|version|collect-only)\b", part)


def _verdict(parts: list[str], runner: str, has_failed: bool, output: str) -> str:
    if _FAILED.search(output):
        return "failed"
    is_alone = [part for part in parts if not part.startswith("cd ")] == [runner]
    if has_failed and is_alone and "not found" not in output[-_LAST_WORDS_CHARACTERS:]:
        return "failed"
    is_the_runners_failure = has_failed and parts[-1] == runner
    return "passed" if _PASSED.search(output) and not is_the_runners_failure else "unknown"


def _failing_tests(output: str) -> list[str]:
    # Each runner's form has a group of its own, and only one of them matches.
    names = ("".join(groups)[:_TEST_NAME_CHARACTERS] for groups in _FAILING_TEST.findall(output))
    return list(dict.fromkeys(names))[:_MOST_FAILING_TESTS]


def tail(output: str) -> str:
    """A failure's last lines."""
    lines = _COLOUR.sub("", output).strip().split("\n")
    return "\n".join(line[:_TAIL_LINE_CHARACTERS] for line in lines[-_TAIL_LINES:])
