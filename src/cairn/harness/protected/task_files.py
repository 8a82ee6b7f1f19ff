"""The shell lines behind `npm run NAME` and `make NAME`."""

import json
import re
from functools import lru_cache
from typing import Any

PACKAGE = "package.json"
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_VARIABLE = re.compile(r"^(?:export +|override +)?([\w.]+) *([:?+]*)= *(.*)", re.MULTILINE)
_RULE = re.compile(r"^([^\s#:=][^#:=\n]*)::?(?![:=])([^;#\n]*);?(.*(?:\n(?:\t.*|#.*|$))*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$(?:\$|[({]([\w.]+)[)}])")
_FOR_EVERY_RULE = re.compile(r"^(?:\.IGNORE|\.ONESHELL|\.SHELLFLAGS|SHELL|MAKEFLAGS)\b.*", re.MULTILINE)
_MOST_NESTING = 4


def lines(path: str, text: str, task: str) -> tuple[str, ...]:
    """All that the task runs. Nothing if there is no such task."""
    return _script(text, task) if path.endswith(PACKAGE) else _rule(text, task)


@lru_cache(maxsize=64)
def package(text: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _script(text: str, name: str) -> tuple[str, ...]:
    scripts = package(text).get("scripts")
    if not isinstance(scripts, dict) or name not in scripts:
        return ()
    return tuple(str(scripts[key]) for key in (f"pre{name}", name, f"post{name}") if key in scripts)


@lru_cache(maxsize=1024)
def _rule(text: str, target: str) -> tuple[str, ...]:
    rules = _rules(text)
    targets = [target or next((name for name in rules if not name.startswith(".")), "")]
    if targets[0] not in rules:
        return ()
    found = [f"# {line}" for line in _FOR_EVERY_RULE.findall(text)]
    for name in targets:
        needs, recipe = rules[name]
        # A rule that builds a file makes the product, which has to grow.
        if name == targets[0] or not any("$@" in line or f"-o {name}" in line for line in recipe):
            found += [line.replace("$@", name) for line in recipe]
            targets += [need for need in dict.fromkeys(needs) if need in rules and need not in targets]
    # The prefixes tell make what to do with a line. They stay as a comment, since `-` ignores a failure.
    return tuple(re.sub(r"^([@+-]+)(.*)", r"\2 # \1", line) for line in found) or ("",)


@lru_cache(maxsize=16)
def _rules(text: str) -> dict[str, tuple[list[str], list[str]]]:
    """Each target's prerequisites and recipe."""
    text = text.replace("\\\n", " ")
    variables = {"MAKE": "make", "CURDIR": "."}
    for name, kind, value in _VARIABLE.findall(text):
        variables[name] = f"{variables.get(name, '')} {value}" if kind == "+" else value

    def expand(line: str, depth: int = 0) -> str:
        if depth > _MOST_NESTING:
            return line
        return _REFERENCE.sub(
            lambda found: expand(variables.get(found[1], f"${{{found[1]}}}"), depth + 1) if found[1] else "$", line
        )

    rules: dict[str, tuple[list[str], list[str]]] = {}
    for targets, needs, body in _RULE.findall(text):
        recipe = [expand(line) for line in map(str.strip, body.split("\n")) if line and not line.startswith("#")]
        for target in expand(targets).split():
            earlier_needs, earlier_recipe = rules.get(target, ([], []))
            rules[target] = (earlier_needs + expand(needs).split(), recipe or earlier_recipe)
    return rules
