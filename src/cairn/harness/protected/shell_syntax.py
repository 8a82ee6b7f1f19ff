"""Enough of the shell's grammar to tell what a script runs. Any text parses, and nothing is run."""

import fnmatch
import re
from functools import lru_cache
from typing import NamedTuple


class Variable(NamedTuple):
    name: str
    modifier: str = ""
    quoted: bool = False


class Group(NamedTuple):
    body: tuple["Step", ...]
    is_subshell: bool = True


# A group in a word is a command substitution.
Word = tuple[str | Variable | Group, ...]


class Case(NamedTuple):
    word: Word
    arms: tuple[Group, ...]
    # Its group `armN` matches the words for which that arm runs.
    chooser: re.Pattern[str]


class Command(NamedTuple):
    words: tuple[Word, ...]
    outputs: tuple[Word, ...]


class Step(NamedTuple):
    action: Command | Group | Case
    # Its output is looked at, it runs in the background, or it is expected to fail.
    observed: bool = False


_BLANK = re.compile(r"(?:[ \t]|\\\n|#.*)*")
_OPERATOR = re.compile(r";;&?|&&|\|\||\|&|[;&|\n)]")
_REDIRECT = re.compile(r"[\d&]?(?:<<<|<<-?|>>|[<>][&|]?)(?!\()")
_RESERVED = re.compile(r"(?:if|then|elif|else|fi|while|until|do|done|case|esac|[{}!])(?![^\s;&|()<>])")
_FUNCTION = re.compile(r"(?:function\s+)?[\w:-]+[ \t]*\(\)|function\s+[\w:-]+")
_ARM = re.compile(r"(?:\s|#.*)*+(?!esac\b)\(?([^)\n]*)\)")
_IN = re.compile(r"\s*in\b")
_ESAC = re.compile(r"(?:\s|#.*)*+esac\b")
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*|[\d@*#?$!])|\{(\w+|[@*#])(?:\[0\])?([^}]*)\})")
_BARE = re.compile(r"""\\(.)|'([^']*)'|([^ \t\n;&|()<>"'`$\\]+|[$'\\])""", re.DOTALL)
_QUOTED = re.compile(r'\\([$`"\\\n])|([^"`$\\]+|[$\\])')
_BACKTICKS = re.compile(r"`([^`]*)`?")
_ONLY_SHOW = (("cat",), ("head",), ("tail",), ("tee",))


@lru_cache(maxsize=4096)
def parse(text: str) -> Group:
    try:
        return Group(_Parser(text).steps(), is_subshell=False)
    except RecursionError:
        return Group(())


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._here_ends: list[str] = []

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _skip(self, *options: str) -> bool:
        for option in options:
            if self._text.startswith(option, self._at):
                self._at += len(option)
                return True
        return False

    def steps(self, *ends: str) -> tuple[Step, ...]:
        steps: list[Step] = []
        pipeline = 0  # where the present one starts
        before = ""
        negated = False
        while self._take(_BLANK) and self._at < len(self._text):
            found = self._take(_OPERATOR) or self._take(_RESERVED)
            token = found[0] if found else ""
            if token in ends:
                self._at -= len(token) if token == "esac" else 0
                break
            if token == "\n":
                self._skip_here_documents()
            elif token == "&":
                steps[pipeline:] = [Step(step.action, True) for step in steps[pipeline:]]
            elif token == "!":
                negated = before not in ("if", "elif")
            elif token in ("", "{", "case") and not self._take(_FUNCTION):
                action = self._action(token)
                if before not in ("|", "|&"):
                    pipeline = len(steps)
                elif not (isinstance(action, Command) and action.words and action.words[0] in _ONLY_SHOW):
                    steps[pipeline:] = [Step(step.action, True) for step in steps[pipeline:]]
                steps.append(Step(action, negated))
                negated = False
            if token != "\n":
                before = token
        return tuple(steps)

    def _action(self, token: str) -> Command | Group | Case:
        if token == "case":
            return self._case()
        if token == "{":
            return Group(self.steps("}"), is_subshell=False)
        if self._skip("("):
            return Group(self.steps(")"))
        return self._command()

    def _case(self) -> Case:
        self._take(_BLANK)
        word = self._word()
        self._take(_IN)
        arms: list[Group] = []
        choices = []
        while arm := self._take(_ARM):
            patterns = [fnmatch.translate(pattern.strip(" \t\"'")) for pattern in arm[1].split("|")]
            choices.append(f"(?:{'|'.join(patterns)})(?P<arm{len(arms)}>)")
            arms.append(Group(self.steps(";;", ";;&", "esac"), is_subshell=False))
        self._take(_ESAC)
        return Case(word, tuple(arms), re.compile("|".join(choices)))

    def _command(self) -> Command:
        words, outputs = [], []
        while self._take(_BLANK):
            redirect = self._take(_REDIRECT)
            self._take(_BLANK)
            start = self._at
            word = self._word()
            if self._at == start:
                break
            if redirect is None:
                words.append(word)
            elif redirect[0] in ("<<", "<<-"):
                self._here_ends.append("".join(part for part in word if isinstance(part, str)))
            elif redirect[0] in (">", ">>", "1>", "&>") and word != ("/dev/null",):
                outputs.append(word)
        return Command(tuple(words), tuple(outputs))

    def _word(self) -> Word:
        parts: list[str | Variable | Group] = []
        quoted = False
        while True:
            if self._skip('"'):
                quoted = not quoted
            elif self._skip("$(") or (not quoted and self._skip("<(", ">(")):
                parts.append(Group(self.steps(")")))
            elif found := self._take(_BACKTICKS):
                parts.append(Group(parse(found[1]).body))
            elif found := self._take(_VARIABLE):
                parts.append(Variable(found[1] or found[2], found[3] or "", quoted))
            elif found := self._take(_QUOTED if quoted else _BARE):
                parts.append("".join(found.groups("")))
            else:
                return tuple(parts)

    def _skip_here_documents(self) -> None:
        for end in self._here_ends:
            found = re.compile(rf"^\t*{re.escape(end)}$", re.MULTILINE).search(self._text, self._at)
            self._at = found.end() if found else self._at
        self._here_ends.clear()
