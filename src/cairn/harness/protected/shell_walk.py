"""The commands that a script would run, with its arguments, variables and folder filled in where they can be known."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from cairn.harness.protected.shell_syntax import Case, Command, Group, Variable, Word

# Stand-ins that no real path holds: for the top of the work tree, and for a value that only a run would show.
ROOT = "/\x01"
UNKNOWN = "\0"

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_MOST_CHARACTERS = 4096


@lru_cache(maxsize=4096)
def in_repository(folder: str, name: str) -> str | None:
    full = posixpath.normpath(posixpath.join(folder, name))
    return full[len(ROOT) + 1 :] if full.startswith(f"{ROOT}/") and UNKNOWN not in full else None


class Shell:
    """Tells `on_command` of each command's words, the files that it writes, and whether it is observed."""

    def __init__(
        self,
        folder: str,
        arguments: Sequence[str],
        on_command: Callable[["Shell", list[str], list[str], bool], None],
    ) -> None:
        self.folder = folder
        self.arguments = list(arguments)  # from $0
        self.variables: dict[str, str] = {}
        self._loops: dict[str, list[str]] = {}
        self._on_command = on_command

    def run(self, action: Command | Group | Case, observed: bool) -> str:
        """Returns what it prints, if that is a path that can be worked out."""
        if isinstance(action, Command):
            return self._command(action, observed)
        printed = UNKNOWN
        if isinstance(action, Case):
            word = " ".join(self._expand(action.word))
            if UNKNOWN in word:
                for arm in action.arms:
                    self.run(Group(arm.body), observed)
            elif (chosen := action.chooser.match(word)) and chosen.lastgroup:
                self.run(action.arms[int(chosen.lastgroup.removeprefix("arm"))], observed)
            return printed
        folder = self.folder
        for step in action.body:
            printed = self.run(step.action, observed or step.observed)
        if action.is_subshell:
            self.folder = folder
        return printed

    def _command(self, command: Command, observed: bool) -> str:
        words = [text for word in command.words for text in self._expand(word)]
        outputs = [text for word in command.outputs for text in self._expand(word)]
        if words and words[0] in ("export", "local", "readonly"):
            del words[0]
        while words and (assignment := _ASSIGNMENT.match(words[0])):
            self.variables[assignment[1]] = assignment[2]
            del words[0]
        match words:
            case ["cd" | "pushd", *_, folder]:
                self.variables["OLDPWD"], self.folder = self.folder, self._folder_named(folder)
            case ["popd", *_]:
                self.folder = self._folder_named("-")
            case ["shift"]:
                del self.arguments[1:2]
            case ["for", name, "in", *values]:
                self._loops[name] = values
                self.variables[name] = f"{UNKNOWN}{name}{UNKNOWN}"
            case ["pwd", *_]:
                return self.folder
            case ["dirname", *_, path]:
                return posixpath.dirname(path) or "."
            case ["realpath" | "readlink", *_, path]:
                return posixpath.join(self.folder, path)
            case ["git", "rev-parse", "--show-toplevel"]:
                return ROOT
            case [_, *_]:
                for each in self._rounds(words):
                    self._on_command(self, each, outputs, observed or bool(outputs))
        return UNKNOWN

    def _folder_named(self, name: str) -> str:
        return self.variables.get("OLDPWD", self.folder) if name == "-" else posixpath.join(self.folder, name)

    def _rounds(self, words: list[str]) -> list[list[str]]:
        """A command once for each value of the loop variable in it."""
        for name, values in self._loops.items():
            mark = f"{UNKNOWN}{name}{UNKNOWN}"
            if any(mark in word for word in words):
                return [[word.replace(mark, value) for word in words] for value in values]
        return [words]

    def _expand(self, word: Word) -> list[str]:
        if len(word) == 1 and isinstance(word[0], str):
            return [word[0]]
        match word:
            case [Variable(name="@" | "*")]:
                return self.arguments[1:]
            case [Variable(quoted=False) as variable]:
                return self._value(variable).split()
        return ["".join(map(self._value, word))[:_MOST_CHARACTERS]]

    def _value(self, part: str | Variable | Group) -> str:
        if isinstance(part, str):
            return part
        if isinstance(part, Group):
            return self.run(part, observed=True)
        given = {str(number): argument for number, argument in enumerate(self.arguments)}
        given |= {"BASH_SOURCE": self.arguments[0], "PWD": self.folder}
        value = given.get(part.name) or self.variables.get(part.name)
        if part.modifier.startswith((":-", ":=", "-")):
            return value or part.modifier.removeprefix(":")[1:].strip("\"'")
        if value and part.modifier == "%/*":
            return posixpath.dirname(value)
        return value if value and part.modifier[:2] in ("", ":?") else UNKNOWN
