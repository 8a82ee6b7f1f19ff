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


class Run(NamedTuple):
    runner: str
    verdict: str  # passed, failed or unknown
    failed: list[str]


def segments(command: str) -> list[str]:
    """The simple commands of a shell line, outside heredocs, each without its variables and wrappers."""
    found = (segment[0] for segment in _SEGMENT.finditer(_HEREDOC.sub(r"\2", command)))
    return [bare for each in found if (bare := _PREFIX.sub("", each, count=1).strip())]


def without_heredocs(command: str) -> str:
    """A heredoc is a file's content or a message, which captured steps do not keep."""
    return _HEREDOC.sub(r"<<\1\2 …", command)


def read(parts: list[str], status: str | None, output: str) -> Run | None:
    runners = [
        part for part in parts if _RUNNER.match(part) and not re.search(r" --(help|version|collect-only)\b", part)
    ]
    if not runners or status == "denied":
        return None
    output = _COLOUR.sub("", output[-20_000:]).replace("\r", "")
    alone = [part for part in parts if not part.startswith("cd ")] == runners[-1:]
    if _FAILED.search(output) or (alone and status == "failed" and "not found" not in output[-200:]):
        verdict = "failed"
    else:
        verdict = (
            "passed" if _PASSED.search(output) and not (status == "failed" and parts[-1] == runners[-1]) else "unknown"
        )
    names = dict.fromkeys(found[found.lastindex or 0][:150] for found in _FAILING_TEST.finditer(output))
    return Run(re.sub(r"\s+(?:\d?>|&>).*", "", runners[-1], flags=re.DOTALL), verdict, list(names)[:5])


def tail(output: str) -> str:
    """A failure's last lines."""
    return "\n".join(line[:300] for line in _COLOUR.sub("", output).strip().split("\n")[-8:])
