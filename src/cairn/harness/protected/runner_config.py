"""The configuration of test runners, which decides what is run and what counts as a pass."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterable

from cairn.harness.protected import conventions, task_files

CONFTEST = "conftest.py"

_WHOLE_FILE = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|\.mocharc(\.\w+)?|\.rspec|phpunit\.xml(\.dist)?"
    r"|(jest|vitest|playwright|cypress|ava|karma)\.([\w-]+\.)?(config|conf|setup|workspace)\.\w+"
)
_PACKAGE_KEYS = ("jest", "mocha", "vitest", "ava", "tap")
_WEAKENS_CONFTEST = re.compile(
    r"\b(collect_ignore\w*|pytest_(collection\w*|ignore_collect|pycollect_\w+|deselected|pyfunc_call|cmdline_main"
    r"|runtest(loop|_protocol|_call|_makereport|_logreport)|report_teststatus|sessionfinish)|SkipTest)\b"
    r"|\b(skip|skipif|importorskip|xfail|_?exit)\(|\bmark\.(skip|xfail)|\boption\.\w+ *=[^=]"
)
_WEAKENS_SETTINGS = re.compile(
    r"--(ignore|deselect|co\b|collect-only|setup-(only|plan)|lf\b|last-failed|tag|exclude|dry-run)|[\s\"'=]-[km]\b"
    r"|\b(norecursedirs|python_(classes|functions)|testPathIgnorePatterns|modulePathIgnorePatterns|testIgnore"
    r"|testNamePattern|testResultsProcessor|testFailureExitCode|passWithNoTests|ignoreSnapshots|updateSnapshots?"
    r"|dangerouslyIgnoreUnhandledErrors|excludeSpecPattern|exclude|ignore|f?grep|grepInvert|dry-?[rR]un)[\"']?\s*[:=]"
    r"|process\.exit\b"
)
_SELECTION = re.compile(
    r"\b(?:testpaths|python_files|testDir|testMatch|testRegex|roots|include|spec)[\"']?\s*[:=]\s*(\[[^]]*|[^,\n]*)"
)
# Leaving folders of other people's code out of a run, or files out of the coverage figures, deselects no test.
_HARMLESS = re.compile(r"\bcoverage[\"']?:\s*\{[^{}]*\}|\w+[\"']?\s*[:=]\s*\[[^],]*node_modules[^],]*\]")


def settings(path: str, text: str) -> str | None:
    """The part of a file that configures a runner, in a form to compare. None if it has no such part."""
    name = posixpath.basename(path)
    if _WHOLE_FILE.fullmatch(name):
        return text
    try:
        if name == task_files.PACKAGE:
            part = {key: value for key, value in task_files.package(text).items() if key in _PACKAGE_KEYS}
        elif name == "pyproject.toml":
            part = tomllib.loads(text).get("tool", {}).get("pytest")
        elif name in ("setup.cfg", "tox.ini"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            part = {section: dict(parser[section]) for section in ("pytest", "tool:pytest") if section in parser}
        else:
            return None
    except (ValueError, AttributeError, RecursionError, configparser.Error):
        return text if "pytest" in text else None
    return json.dumps(part, sort_keys=True, default=str).replace("\\n", " ") if part else None


def may_configure(path: str) -> bool:
    name = posixpath.basename(path)
    return name in (task_files.PACKAGE, "pyproject.toml", "setup.cfg", "tox.ini") or bool(_WHOLE_FILE.fullmatch(name))


def weakens(path: str, new_settings: str, existing: Iterable[str]) -> bool:
    """Whether configuration where there was none deselects or skips tests, or rewrites their outcomes."""
    if posixpath.basename(path) == CONFTEST:
        return bool(_WEAKENS_CONFTEST.search(new_settings))
    new_settings = _HARMLESS.sub("", new_settings)
    if _WEAKENS_SETTINGS.search(new_settings):
        return True
    endings = (".py",) if path.endswith((".ini", ".toml", ".cfg")) else ("js", "jsx", "ts", "tsx")
    folder = posixpath.dirname(path)
    tests = [p for p in existing if p.startswith(folder) and p.endswith(endings) and conventions.has_test_name(p)]
    for selection in _SELECTION.findall(new_settings) if tests else []:
        starts = [_literal_start(pattern) for pattern in re.findall(r"[^\s\"',[\]]+", selection)]
        if not any(start in test for start in starts for test in tests):
            return True
    return False


def _literal_start(pattern: str) -> str:
    return re.split(r"[*?({\\]", pattern.removeprefix("<rootDir>").lstrip("./"))[0]
