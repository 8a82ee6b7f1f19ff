"""JSON that remembers where each value is, so that one can be changed and every other byte kept."""

import json
import re
from typing import Any, NamedTuple

_SPACE = re.compile(r"[ \t\r\n]*")
_scalar = json.JSONDecoder().raw_decode


class Node(NamedTuple):
    value: Any
    start: int
    end: int
    children: tuple["Node", ...] = ()
    key: str | None = None
    lead: int = 0  # where the member begins: at its key, in an object

    def get(self, *names: str) -> "Node | None":
        """The member with the first of the names that has a value, in any letter case and spelling."""
        members = {re.sub(r"[\s_-]", "", each.key or "").lower(): each for each in self.children}
        return next(
            (members[name] for name in names if name in members and members[name].value not in (None, "")), None
        )


def parse(source: str) -> Node:
    """Raises ValueError, with the line and column."""
    json.loads(source)
    return _node(source, _skip(source, 0))


def line_of(source: str, node: Node) -> int:
    return source.count("\n", 0, node.lead) + 1


def with_value(source: str, node: Node, value: object) -> str:
    return source[: node.start] + json.dumps(value, ensure_ascii=False) + source[node.end :]


def with_member(source: str, parent: Node, key: str | None, value: object) -> str:
    """Add to an array or object, laid out like its last member."""
    ending = "\r\n" if "\r\n" in source else "\n"
    unit = found[0] if (found := re.search(r"^[ \t]+(?=\S)", source, re.MULTILINE)) else "  "
    if parent.children:
        last = parent.children[-1]
        gap = source[len(source[: last.lead].rstrip()) : last.lead]
        position, start, end = last.end, "," + (gap or " " * (": " in source)), ""
        spread = "\n" in source[last.start : last.end]
    else:
        margin = _SPACE.match(source, source.rfind("\n", 0, parent.lead) + 1)[0]  # type: ignore[index]
        gap = ending + margin + unit
        source = source[: parent.start + 1] + source[parent.end - 1 :]
        position, start, end, spread = parent.start + 1, gap, ending + margin, True
    body = json.dumps(value, ensure_ascii=False, indent=unit if spread else None)
    body = body.replace("\n", ending + gap.rpartition("\n")[2])
    return source[:position] + start + ("" if key is None else f"{json.dumps(key)}: ") + body + end + source[position:]


def _skip(source: str, position: int) -> int:
    return _SPACE.match(source, position).end()  # type: ignore[union-attr]


def _node(source: str, start: int) -> Node:
    """The source is known to be valid."""
    if source[start] not in "[{":
        value, end = _scalar(source, start)
        return Node(value, start, end, lead=start)
    is_object, children, position = source[start] == "{", [], _skip(source, start + 1)
    while source[position] not in "]}":
        lead, key = position, None
        if is_object:
            key, position = _scalar(source, position)
            position = _skip(source, _skip(source, position) + 1)
        children.append(_node(source, position)._replace(key=key, lead=lead))
        position = _skip(source, children[-1].end)
        position = _skip(source, position + 1) if source[position] == "," else position
    value = {each.key: each.value for each in children} if is_object else [each.value for each in children]
    return Node(value, start, position + 1, tuple(children), lead=start)
