"""Whether a change to a Python test file only adds to it."""

import ast
import copy
import re
import warnings
from collections.abc import Iterator

_DISARMS = re.compile(
    r"skip|skipif|skipIf|skipUnless|skipTest|SkipTest|importorskip|xfail|expectedFailure|pytestmark|autouse|_?exit|quit"
)
# Names that a runner or Python itself looks for, so that defining one changes the other tests.
_HOOK = re.compile(
    r"(async)?(set_?up|tear_?down)(_?(module|class|function|method))?|pytest_\w+|collect_ignore\w*|load_tests"
    r"|run|fail|assert[A-Z]\w*|failureException|__\w+__",
    re.IGNORECASE,
)
_PATCHES = re.compile(r"\b(patch|setattr|delattr|exec|eval|MonkeyPatch|modules)\b")
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef


def only_adds(old: bytes, new: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as of a bad escape in the user's string
            before, after = ast.parse(old), ast.parse(new)
        imported = {name for node in ast.walk(after) if isinstance(node, ast.alias) for name in _bound(node)}
        used = {node.id for node in ast.walk(before) if isinstance(node, ast.Name)}
        used |= {node.arg for node in ast.walk(before) if isinstance(node, ast.arg)}
        return _extends(before.body, after.body, used, imported)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _extends(old: list[ast.stmt], new: list[ast.stmt], used: set[str], imported: set[str]) -> bool:
    old_imports, new_imports = _imports(old), _imports(new)
    waiting = [node for node in old if not isinstance(node, ast.Import | ast.ImportFrom)]
    taken = used | {name for node in old for name in _bound(node)}
    for key in new_imports.keys() - old_imports.keys():
        name = new_imports[key]
        # `import os.path` beside `import os` binds the same module again.
        is_same_module = key.partition(".")[0] == name and any(k.partition(".")[0] == name for k in old_imports)
        if name == "*" or _HOOK.fullmatch(name) or (name in taken and not is_same_module):
            return False
    for node in new:
        if isinstance(node, ast.Import | ast.ImportFrom):
            continue
        if waiting and _keeps(waiting[0], node, imported):
            del waiting[0]
        elif not _is_harmless(node, taken, imported):
            return False
    return not waiting and old_imports.keys() <= new_imports.keys()


def _imports(body: list[ast.stmt]) -> dict[str, str]:
    """What is imported, and the name that it gets."""
    found = {}
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            source = f"{'.' * node.level}{node.module}:" if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                (name,) = _bound(alias)
                found[source + ast.unparse(alias)] = name
    return found


def _keeps(old: ast.stmt, new: ast.stmt, imported: set[str]) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        used = {node.attr for node in ast.walk(old) if isinstance(node, ast.Attribute)}
        return _heading(old) == _heading(new) and _extends(old.body, new.body, used, imported)
    if isinstance(old, _Function) and isinstance(new, _Function):
        new = _without_further_assertions(new, len(old.body), imported)
    return ast.dump(old) == ast.dump(new)


def _without_further_assertions(test: _Function, length: int, imported: set[str]) -> _Function:
    """Those at a test's end can only make it stricter."""
    added = test.body[length:]
    is_stricter = all(isinstance(node, ast.Assert) for node in added)
    if not is_stricter or any(
        _reaches_other_tests(inner, imported, set()) for node in added for inner in ast.walk(node)
    ):
        return test
    shortened = copy.copy(test)
    shortened.body = test.body[:length]
    return shortened


def _heading(node: ast.ClassDef) -> list[str]:
    return [node.name, *map(ast.dump, [*node.decorator_list, *node.bases, *node.keywords])]


def _bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _Definition):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    else:
        for child in ast.iter_child_nodes(node):
            yield from _bound(child)


def _is_harmless(node: ast.stmt, taken: set[str], imported: set[str]) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if not all(isinstance(target, ast.Name) for target in targets) or _PATCHES.search(ast.unparse(node)):
            return False
    elif not isinstance(node, _Definition):
        return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if any(name in taken or _HOOK.fullmatch(name) for name in _bound(node)):
        return False
    return not any(_reaches_other_tests(inner, imported, taken) for inner in ast.walk(node))


def _reaches_other_tests(node: ast.AST, imported: set[str], taken: set[str]) -> bool:
    match node:
        case ast.Global() | ast.Call(func=ast.Name(id="setattr" | "SystemExit")):
            return True
        case ast.Call(func=ast.Attribute(attr="start", value=ast.Call() as made)):
            return "patch" in ast.unparse(made.func)
        case ast.Call(func=ast.Attribute(attr="fixture") | ast.Name(id="fixture"), keywords=keywords):
            return any(keyword.arg == "name" and ast.unparse(keyword.value)[1:-1] in taken for keyword in keywords)
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            return re.split(r"\W", ast.unparse(node))[0] in imported
        case ast.Name(id=name, ctx=ast.Load()):
            return bool(_DISARMS.fullmatch(name))
        case ast.Attribute(attr=name):
            return bool(_DISARMS.fullmatch(name))
    return isinstance(node, ast.keyword) and node.arg == "autouse"
