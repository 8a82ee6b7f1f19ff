"""Whether a change to a test file only adds to it. Languages other than Python are read by their indentation."""

import re
import textwrap

from cairn.harness.protected import added_python_tests, conventions
from cairn.harness.protected.baseline import as_text

_READABLE = re.compile(r"\.([cm]?[jt]sx?|go|rs|java|kt|rb|snap)$")
_STRINGS = r'"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"|(?<![&<])\'(?:\\.|[^\'\\\n])*\'|`(?:\\.|[^`\\])*`'
_REGEX = r"(?<=[(,=] )/(?![/*])(?:\\.|[^/\\\n])+/|(?<=\()/(?![/*])(?:\\.|[^/\\\n])+/"
_NOT_CODE = re.compile(rf"//.*|/\*[\s\S]*?\*/|#(?: .*|$)|^=begin[\s\S]*?^=end|{_STRINGS}|{_REGEX}", re.MULTILINE)
_FOLD = "\x01"
_CONTINUES = re.compile(r"[\s)\]}{.]|end\b")
_ANNOTATIONS = re.compile(r"(?:(?:@\w|#\[).*(?:\n|$))*")
_SUITE = re.compile(r"(?:\w+\.)?(?:describe|context|suite)\b|(?:\w+ )*(?:class|mod|module) ")
_TITLE = re.compile(
    r"""(?:(?:\w+\.)?(?:test|it|describe|context|suite|specify)(?:\.each\([\s\S]*?\))?[( ]\s*|exports\[)"""
    r"""(?:(["'`])(.*?)\1|([A-Z]\w*))"""
)
_DECLARATION = re.compile(
    r"(?:(?:export|pub|async|public|private|protected|static|final) )*"
    r"(?:(?:function\*?|func(?: \(.*?\))?|fn|fun|def|class|mod|struct|type|interface) (\w+)"
    r"|(?P<value>const|let|var|val) (\w+)|let\(:(\w+)\)|[\w<>\[\]]+ (\w+)\(.*\)[\w ,]*\{)"
)
_HOOK = re.compile(r"init|TestMain|setup|teardown|setUp|tearDown|(before|after)_\w+")
_DISARMS = re.compile(
    r"\.(only|skip|skipIf|todo|fixme|failing|Skip|Skipf|SkipNow)\b|\b(test|it)\.fails?\b|\b(skip|only|todo|focus) *:"
    r"|(?<![.\w])([xf](it|describe|context)|xtest)[( ]|^\s*(skip|pending|exit!?|abort)\b|:(focus|skip)\b"
    r"|\b(process(\.|::)exit(Code)?|os\.Exit|System\.exit|Deno\.exit)\b|\b(jest|vi)\.(mock|doMock)\b|\bexpect\.extend\b"
    r"|@(Disabled|Ignore)|#\[ignore|\bassume(True|False|That)\b",
    re.MULTILINE,
)
_FOR_ITS_SUITE = re.compile(r"@(Before|After|Rule|RegisterExtension)")
_PATCHES = re.compile(r"\b(spyOn|stub|mock|assign|defineProperty)\b")
_ASSIGNED = re.compile(r"(?<![.\w])(\w+)(?:\.\w+)+ *=(?![=>])")
_DIRECTIVE = re.compile(r"//\s*(go:build|\+build)|@(jest|vitest)-environment|@ts-nocheck")
_IMPORTS = (
    re.compile(r"import (?P<names>[^;'\"]*)\bfrom (?P<source>['\"][^'\"]*['\"]);?"),
    re.compile(r"(?:const|let|var) (?P<names>[^=]*)=\s*require\((?P<source>[^)]*)\)(?:\.\w+)?;?"),
    re.compile(r"use (?P<source>(?:\w+::)+)(?P<names>[^;]*);"),
    re.compile(r"import (?P<source>(?:static )?(?:\w+\.)+)(?P<names>\w+|\*);?"),
    re.compile(r"require(?:_relative)? (?P<source>\S+)(?P<names>)"),
)
_GO_IMPORT = re.compile(r'(?:(\w+) )?"((?:[^"]*/)?([^"]*))"')


def only_adds(path: str, old: bytes, new: bytes) -> bool:
    if path.endswith(".py"):
        return added_python_tests.only_adds(old, new)
    before, after = _folded(old), _folded(new)
    if not _READABLE.search(path) or conventions.is_shell(path, before):
        return False
    try:
        return _Comparison(path, before).extends(_statements(before), _statements(after))
    except RecursionError:
        return False


def keeps_inline_tests(path: str, old: bytes, new: bytes) -> bool:
    """Rust has its unit tests in the file that they test."""
    before, after = (
        [statement for statement in _statements(_folded(data)) if statement.startswith(("#[cfg(test)]", "#[test]"))]
        for data in (old, new)
    )
    return not before or _Comparison(path, "\n".join(before)).extends(before, after)


def _folded(data: bytes) -> str:
    """Each string and comment on one line, so that code which was put inside one is no longer found."""
    return _NOT_CODE.sub(lambda found: found[0].replace("\n", _FOLD), as_text(data))


def _statements(text: str) -> list[str]:
    statements: list[str] = []
    for line in filter(str.strip, textwrap.dedent(text).split("\n")):
        if statements and (_CONTINUES.match(line) or _ANNOTATIONS.fullmatch(statements[-1])):
            statements[-1] += f"\n{line.rstrip()}"
        else:
            statements.append(line.rstrip())
    return statements


def _without_annotations(statement: str) -> str:
    return _ANNOTATIONS.sub("", statement, count=1)


def _title(statement: str) -> str | None:
    found = _TITLE.match(statement)
    return found[2] or found[3] if found else None


def _is_closed(code: str) -> bool:
    """One whole statement, which can wrap nothing that follows it."""
    count = 1
    while count:
        code, count = re.subn(r"\([^(){}[\]]*\)|\{[^(){}[\]]*\}|\[[^(){}[\]]*\]", "", code)
    if re.search(r"\bdo\b|^(def|class) ", code) and "\n" in code and not code.rstrip().endswith("end"):
        return False
    return not re.search(r"[(){}[\]`]|/\*|;\s*\S", code)


class _Comparison:
    def __init__(self, path: str, old: str) -> None:
        self._is_go = path.endswith(".go")
        self._used = set(re.findall(r"(?<![.\w])\w+", _NOT_CODE.sub("", old)))
        self._shared = {name for _, name in self._split(_statements(old))[0]} | {"global", "globalThis"}

    def extends(self, old: list[str], new: list[str]) -> bool:
        (old_imports, waiting), (new_imports, statements) = self._split(old), self._split(new)
        if old_imports - new_imports or any(name in self._used for _, name in new_imports - old_imports):
            return False
        titles = set(map(_title, waiting))
        for statement in statements:
            if waiting and self._keeps(waiting[0], statement):
                del waiting[0]
            elif not self._is_harmless(statement, titles):
                return False
        return not waiting

    def _split(self, statements: list[str]) -> tuple[set[tuple[str, str]], list[str]]:
        """What is imported, by source and name, and the other statements."""
        imports: set[tuple[str, str]] = set()
        others = []
        for statement in statements:
            if self._is_go and statement.startswith("import"):
                found_in_go = _GO_IMPORT.findall(statement.removeprefix("import"))
                imports.update((source, alias or last) for alias, source, last in found_in_go)
            elif found := next(filter(None, (form.fullmatch(statement) for form in _IMPORTS)), None):
                names = re.findall(r"(?:([\w*]+)(?: as |: ))?([\w*]+)", found["names"].removeprefix("type "))
                imports.update((found["source"] + original, name) for original, name in names or [("", "")])
            else:
                others.append(statement)
        return imports, others

    def _keeps(self, old: str, new: str) -> bool:
        bare = _without_annotations(old)
        if old == new or not _SUITE.match(bare) or "\n" not in bare:
            return old == new
        heading = old[: len(old) - len(bare) + bare.index("\n") + 1]
        ending = old[old.rindex("\n") :]
        if not (new.startswith(heading) and new.endswith(ending)):
            return False
        before, after = (_statements(text[len(heading) : -len(ending)]) for text in (old, new))
        return self.extends(before, after)

    def _is_harmless(self, statement: str, titles: set[str | None]) -> bool:
        code = _NOT_CODE.sub(" ", statement)
        if not code.strip():
            return not _DIRECTIVE.search(statement)
        if _DISARMS.search(code) or not _is_closed(code) or self._shared.intersection(_ASSIGNED.findall(code)):
            return False
        bare = _without_annotations(statement)
        if title := _title(bare):
            return title not in titles
        declared = _DECLARATION.match(bare)
        if not declared or _FOR_ITS_SUITE.search(statement.removesuffix(bare)):
            return False
        name = declared[declared.lastindex or 0]
        return (
            name not in self._used and not _HOOK.fullmatch(name) and not (declared["value"] and _PATCHES.search(code))
        )
