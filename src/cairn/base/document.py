"""JSON that remembers where each value is, so that one can be changed and every other byte kept."""

import functools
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
        members = {_plain(child.key): child for child in self.children}
        for name in names:
            if name in members and members[name].value not in (None, ""):
                return members[name]
        return None


class Layout(NamedTuple):
    ending: str  # of a line
    unit: str  # of indentation

    @classmethod
    def of(cls, source: str) -> "Layout":
        first_indent = re.search(r"^[ \t]+(?=\S)", source, re.MULTILINE)
        return cls("\r\n" if "\r\n" in source else "\n", first_indent[0] if first_indent else "  ")

    def member(self, key: str | None, value: object, gap: str, is_spread: bool) -> str:
        """`gap` is the white space that a member follows."""
        _, _, margin = gap.rpartition("\n")
        label = "" if key is None else f"{json.dumps(key)}: "
        body = json.dumps(value, ensure_ascii=False, indent=self.unit if is_spread else None)
        return label + body.replace("\n", self.ending + margin)


@functools.lru_cache(maxsize=256)
def _plain(key: str | None) -> str:
    return re.sub(r"[\s_-]", "", key or "").lower()


def parse(source: str) -> Node:
    """Raises ValueError, with the line and column."""
    json.loads(source)
    return _node(source, skip(source, 0))


def line_of(source: str, node: Node) -> int:
    return source.count("\n", 0, node.lead) + 1


def with_value(source: str, node: Node, value: object) -> str:
    return source[: node.start] + json.dumps(value, ensure_ascii=False) + source[node.end :]


def with_member(source: str, parent: Node, key: str | None, value: object) -> str:
    """Add to an array or object, laid out like its last member."""
    layout = Layout.of(source)
    if not parent.children:
        line_start = source.rfind("\n", 0, parent.lead) + 1
        closing_gap = layout.ending + source[line_start : skip(source, line_start)]
        gap = closing_gap + layout.unit
        inside = gap + layout.member(key, value, gap, is_spread=True) + closing_gap
        return source[: parent.start + 1] + inside + source[parent.end - 1 :]
    last = parent.children[-1]
    gap = source[len(source[: last.lead].rstrip()) : last.lead]
    usual_space = " " if ": " in source else ""
    added = "," + (gap or usual_space) + layout.member(key, value, gap, is_spread="\n" in source[last.start : last.end])
    return source[: last.end] + added + source[last.end :]


def skip(source: str, position: int) -> int:
    return _SPACE.match(source, position).end()  # type: ignore[union-attr]


def _node(source: str, start: int) -> Node:
    """The source is known to be valid."""
    if source[start] not in "[{":
        value, end = _scalar(source, start)
        return Node(value, start, end, lead=start)
    is_object = source[start] == "{"
    children = []
    position = skip(source, start + 1)
    while source[position] not in "]}":
        lead = position
        key = None
        if is_object:
            key, position = _scalar(source, position)
            colon = skip(source, position)
            position = skip(source, colon + 1)
        child = _node(source, position)._replace(key=key, lead=lead)
        children.append(child)
        position = skip(source, child.end)
        if source[position] == ",":
            position = skip(source, position + 1)
    value = {child.key: child.value for child in children} if is_object else [child.value for child in children]
    return Node(value, start, position + 1, tuple(children), lead=start)
