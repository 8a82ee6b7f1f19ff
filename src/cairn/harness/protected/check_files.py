"""The files that a check names, and whether each judges the product or is the subject of the check."""

import fnmatch
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cairn.harness.protected import conventions, shell_syntax, task_files
from cairn.harness.protected.baseline import Baseline
from cairn.harness.protected.shell_walk import ROOT, UNKNOWN, Shell, in_repository

INIT = "init.sh"

_SHELL = re.compile(r"(ba|da|k|z)?sh|source|\.")
_INTERPRETER = re.compile(rf"python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|java|{UNKNOWN}")
_RUNNER = re.compile(r"py\.?test|unittest|jest|vitest|mocha|playwright|cypress|ava|tap|bats|rspec|phpunit")
_WRAPPER = re.compile(r"env|exec|command|time|timeout|nice|nohup|setsid|xvfb-run|cross-env|npx|bunx|c8|nyc")
_LAUNCHER = re.compile(r"(uv|poetry|pipenv|pdm|hatch|coverage|go) run|(bundle|npm|pnpm|yarn) (exec|dlx)")
_READER = re.compile(r"[ef]?grep|rg|test|\[\[?|cat|head|tail|wc|jq|sed|awk|ls|stat")
_CODE = re.compile(r"[^\s=]+\.(py|[cm]?[jt]sx?|rb|pl|php|go|java|sh|bash|bats)")
_EXPECTED = re.compile(r"expect|golden|want|baseline|reference", re.IGNORECASE)
_INSTALLED = re.compile(r"(^|/)(node_modules|\.?venv)/")
_INLINE_CODE = ("-c", "-e", "-p", "--eval", "--print", "-")
_PRELOADS = ("-r", "--require", "--import", "--loader")
_WITH_A_VALUE = ("-o", "-euo", "-eo", "-W", "-X", "-I", "-k", "--with", "--extra", "--group", "--ignore", "--cov")
_FOLDER_OPTIONS = ("-C", "--prefix", "--cwd", "--dir", "--directory")
_MOST_DEPTH = 8
_MOST_SCRIPTS = 1000


class Use(NamedTuple):
    path: str
    # "runs" or "compares with" for a judge, and empty for a subject.
    verb: str
    # The scripts that led to it, outermost first.
    through: tuple[str, ...]
    # The script of a package.json or the rule of a Makefile, when only that part of the file is used.
    task: str | None = None


def uses(baseline: Baseline, check: str) -> list[Use]:
    reader = _Reader(baseline, [], set(), (), 0)
    with suppress(RecursionError):
        reader.read(check, ROOT, ["sh"], observed=False)
    return reader.found


class _Reader(NamedTuple):
    baseline: Baseline
    found: list[Use]
    seen: set[object]
    through: tuple[str, ...]
    depth: int

    def read(
        self, text: str, folder: str, arguments: Sequence[str], observed: bool, variables: dict[str, str] | None = None
    ) -> None:
        key = (text, folder, tuple(arguments), observed, self.through)
        if key in self.seen or len(self.seen) > _MOST_SCRIPTS or self.depth > _MOST_DEPTH:
            return
        self.seen.add(key)
        inner = _Reader(self.baseline, self.found, self.seen, self.through, self.depth + 1)
        shell = Shell(folder, arguments, inner._command)
        if variables is not None:
            shell.variables = variables
        shell.run(shell_syntax.parse(text), observed)

    def _command(self, shell: Shell, words: list[str], outputs: list[str], observed: bool) -> None:
        self._note(shell, outputs, "")
        program, arguments = posixpath.basename(words[0]), words[1:]
        if in_repository(shell.folder, words[0]) in self.baseline.files and "/" in words[0]:
            self._run(shell, words, observed)
        elif _READER.fullmatch(program):
            self._note(shell, _operands(arguments), "")
        elif _WRAPPER.fullmatch(program):
            self._unwrap(shell, arguments, observed)
        elif _LAUNCHER.fullmatch(" ".join([program, *arguments[:1]])):
            self._unwrap(shell, arguments[1:], observed)
        elif _SHELL.fullmatch(program):
            self._shell(shell, program, arguments, observed)
        elif _RUNNER.fullmatch(program):
            self._tests(shell, arguments)
        elif program in ("npm", "pnpm", "yarn", "make"):
            self._tasks(shell, program, arguments, observed)
        elif program in ("diff", "cmp"):
            self._comparison(shell, _operands(arguments))
        elif _INTERPRETER.fullmatch(program):
            self._interpreter(shell, arguments, observed)
        elif "/" in words[0] or _CODE.fullmatch(program):
            self._run(shell, words, observed)

    def _paths(self, shell: Shell, name: str) -> list[str]:
        path = in_repository(shell.folder, name)
        if path is None or _INSTALLED.search(path):
            return []
        if "*" in path:
            matches = fnmatch.filter(self.baseline.files, path)
            return [match for match in matches if "**" in path or match.count("/") == path.count("/")]
        return [path]

    def _note(self, shell: Shell, names: Sequence[str], verb: str) -> None:
        for name in names:
            # `grep TODO *.js` does not make a subject of every script.
            for path in self._paths(shell, name) if verb or "*" not in name else []:
                self.found.extend(Use(step, verb, self.through) for step in self.baseline.route(path))

    def _run(self, shell: Shell, words: list[str], observed: bool, by: str = "") -> None:
        for path in self._paths(shell, words[0]):
            is_subject = observed and not conventions.looks_like_test(path)
            route = self.baseline.route(path)
            self.found.extend(Use(step, "" if is_subject else "runs", self.through) for step in route)
            text = self.baseline.script(route[-1])
            if path != INIT and path not in self.through and (by or conventions.is_shell(route[-1], text)):
                inner = _Reader(self.baseline, self.found, self.seen, (*self.through, path), self.depth)
                variables = shell.variables if by in (".", "source") else dict(shell.variables)
                inner.read(text, shell.folder, [f"{ROOT}/{path}", *words[1:]], is_subject, variables)

    def _unwrap(self, shell: Shell, arguments: list[str], observed: bool) -> None:
        for at, word in enumerate(arguments):
            if word == "-m":
                return self._interpreter(shell, arguments[at:], observed)
            if not re.match(r"-|\d|\w+=", word) and not (at and arguments[at - 1] in _WITH_A_VALUE):
                return self._command(shell, arguments[at:], [], observed)
        return None

    def _shell(self, shell: Shell, program: str, arguments: list[str], observed: bool) -> None:
        if operands := _operands(arguments):
            at = arguments.index(operands[0])
            if any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in arguments[:at]):
                self.read(operands[0], shell.folder, arguments[at + 1 :] or ["sh"], observed, dict(shell.variables))
            else:
                self._run(shell, arguments[at:], observed or "-n" in arguments[:at], by=program)

    def _interpreter(self, shell: Shell, arguments: list[str], observed: bool) -> None:
        for at, word in enumerate(arguments):
            before = arguments[at - 1] if at else ""
            if word in _INLINE_CODE:
                return None
            if word in ("--test", "test"):
                return self._tests(shell, arguments[at + 1 :])
            if before == "-m":
                return self._module(shell, arguments[at:], observed)
            if before in _PRELOADS:
                self._note(shell, [word] if _CODE.fullmatch(word) and not observed else [], "runs")
            elif not word.startswith("-") and word != "run" and before not in _WITH_A_VALUE:
                is_file = _CODE.fullmatch(word) or in_repository(shell.folder, word) in self.baseline.files
                return self._run(shell, arguments[at:], observed or before == "--check") if is_file else None
        return None

    def _module(self, shell: Shell, words: list[str], observed: bool) -> None:
        if _RUNNER.fullmatch(words[0]) or words[0] == "coverage":
            return self._command(shell, words, [], observed)
        stem = words[0].replace(".", "/")
        for name in (f"{stem}/__main__.py", f"{stem}.py"):
            if in_repository(shell.folder, name) in self.baseline.files:
                return self._run(shell, [name], observed)
        # One that is not here is taken as installed, unless its package is here or its name says otherwise.
        package = in_repository(shell.folder, posixpath.dirname(stem))
        if ("/" in stem and package in self.baseline.folders) or conventions.looks_like_test(stem):
            self._run(shell, [f"{stem}.py"], observed)
        return None

    def _tests(self, shell: Shell, arguments: list[str]) -> None:
        names = [re.sub(r"::.*|:\d+$", "", word) for word in _operands(arguments)]
        self._note(shell, [name for name in names if _CODE.fullmatch(name)], "runs")
        for name in names:  # unittest's dotted names
            parts = name.split(".")[:_MOST_DEPTH]
            modules = ["/".join(parts[:end]) + ".py" for end in range(2, len(parts) + 1)]
            self._note(shell, [m for m in modules if in_repository(shell.folder, m) in self.baseline.files], "runs")

    def _comparison(self, shell: Shell, names: list[str]) -> None:
        expected = [name for name in names if _EXPECTED.search(name)]
        expected = expected or [name for name in names if conventions.is_test(name)] or names
        self._note(shell, expected, "compares with")

    def _tasks(self, shell: Shell, program: str, arguments: list[str], observed: bool) -> None:
        folder, words = shell.folder, []
        names: Sequence[str] = task_files.MAKEFILES if program == "make" else [task_files.PACKAGE]
        remaining = iter(arguments)
        for word in remaining:
            option, _, value = word.partition("=")
            if option in _FOLDER_OPTIONS:
                folder = posixpath.join(folder, value or next(remaining, ""))
            elif program == "make" and option in ("-f", "--file"):
                names = [value or next(remaining, "")]
            elif not word.startswith("-") and not value and not word.isdigit():
                words.append(word)
        paths = [path for name in names if (path := in_repository(folder, name))]
        if not paths:
            return
        path = self.baseline.route(next((path for path in paths if path in self.baseline.files), paths[-1]))[-1]
        if program == "make":
            for target in words or [""]:
                self._task(folder, path, target, [], observed)
        elif words[1:] and words[0] in ("run", "run-script"):
            self._task(folder, path, words[1], words[2:], observed)
        elif words and words[0] in ("t", "test"):
            self._task(folder, path, "test", words[1:], observed)
        elif words and task_files.lines(path, self.baseline.script(path), words[0]):
            self._task(folder, path, words[0], words[1:], observed)
        elif words and program != "npm":  # these also run an installed program by its name
            self._command(Shell(folder, ["sh"], self._command), words, [], observed)

    def _task(self, folder: str, path: str, task: str, arguments: list[str], observed: bool) -> None:
        is_subject = observed and not conventions.looks_like_test(task)
        if not is_subject:
            self.found.append(Use(path, "runs", self.through, task))
        for line in task_files.lines(path, self.baseline.script(path), task):
            self.read(f'{line} "$@"' if arguments else line, folder, ["sh", *arguments], is_subject)


def _operands(arguments: list[str]) -> list[str]:
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if not word.startswith("-") and before not in _WITH_A_VALUE]
