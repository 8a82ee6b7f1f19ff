"""Change one key of a YAML mapping in its text, so that comments and the other lines stay as they are."""

from collections.abc import Callable
from typing import Any

import yaml


def with_value(source: str, key: str, value: Any, is_key: Callable[[str], bool]) -> str:
    """None removes the key. An unusual layout may come out wrong, so read the result before storing it."""
    root = yaml.compose(source, yaml.SafeLoader)
    entries = root.value if isinstance(root, yaml.MappingNode) else []
    newline = "\r\n" if "\r\n" in source else "\n"
    if source and not source.endswith("\n"):
        source += newline
    written = "" if value is None else _dumped({key: value}, newline)
    for name, old in entries:
        if not is_key(str(name.value)):
            continue
        start, end = name.start_mark.index, _end(old)
        next_line = source.index("\n", end - 1) + 1
        if value is None:
            return source[:start] + source[next_line:]
        if _is_block_list(old) and isinstance(value, list):
            known = [item.value for item in old.value]
            indent = " " * old.start_mark.column
            added = "".join(indent + _dumped([item], newline) for item in value if item not in known)
            dropped = [item for item in old.value if item.value not in value]
            return _without_lines(source[:next_line], dropped) + added + source[next_line:]
        return source[:start] + written.rstrip() + source[end:]
    return source + written


def _without_lines(source: str, items: list[yaml.Node]) -> str:
    for item in reversed(items):
        start = source.rfind("\n", 0, item.start_mark.index) + 1
        source = source[:start] + source[source.index("\n", _end(item) - 1) + 1 :]
    return source


def _dumped(value: object, newline: str) -> str:
    return str(yaml.safe_dump(value, allow_unicode=True, width=float("inf"), line_break=newline))


def _is_block_list(node: yaml.Node) -> bool:
    return isinstance(node, yaml.SequenceNode) and not node.flow_style


def _end(node: yaml.Node) -> int:
    """The parser counts the comments after a list as part of it."""
    return _end(node.value[-1]) if _is_block_list(node) else int(node.end_mark.index)
