"""JSON that may have `//` and `/* */` comments: reading it, and changing its values while the rest stays."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from cairn.base import document
from cairn.base.document import Node


class _Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


def blanked(source: str) -> str:
    """With spaces in place of the comments, so that everything else keeps its position."""
    pieces = []
    position = 0
    for start, comment in _comments_in(source):
        pieces += [source[position:start], re.sub(r"[^\r\n]", " ", comment)]
        position = start + len(comment)
    return "".join(pieces) + source[position:]


def has_comments(source: str) -> bool:
    return any(_comments_in(source))


def _comments_in(source: str) -> Iterator[tuple[int, str]]:
    """Each with its position."""
    if "//" not in source and "/*" not in source:
        return
    from pygments.lexers.data import JsonLexer
    from pygments.token import Comment

    for start, kind, token in JsonLexer().get_tokens_unprocessed(source):  # type: ignore[no-untyped-call]
        if kind in Comment:
            yield start, token.removesuffix("\r")


def changed_to(source: str, value: object) -> str:
    """The source with the least change that gives it this value. Raises ValueError if it is not valid."""
    blank = blanked(source)
    splices = _Editor(source, blank).splices(document.parse(blank), value)
    pieces = []
    position = 0
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        pieces += [source[position : splice.start], splice.text]
        position = splice.end
    return "".join(pieces) + source[position:]


class _Editor:
    def __init__(self, source: str, blank: str) -> None:
        self._source = source
        self._blank = blank
        # A comment that opens a line is blank too, but is no indentation.
        margins = (self._margin(line.end()) for line in re.finditer(r"^[ \t]+(?=\S)", blank, re.MULTILINE))
        self._layout = document.Layout.of(blank)._replace(unit=next(filter(None, margins), "  "))

    def splices(self, node: Node, wanted: Any) -> Iterator[_Splice]:
        if node.value == wanted:
            return
        added: list[tuple[str | None, Any]]
        if isinstance(node.value, dict) and isinstance(wanted, dict):
            kept = {child.lead: wanted[child.key] for child in node.children if child.key in wanted}
            added = [(key, value) for key, value in wanted.items() if key not in node.value]
        elif isinstance(node.value, list) and isinstance(wanted, list):
            kept = _aligned(node.children, wanted)
            added = [(None, value) for value in wanted[len(kept) :]]
        else:
            comments = self._comments(node.start, node.end, self._margin(node.lead))
            yield _Splice(node.start, node.end, comments + json.dumps(wanted, ensure_ascii=False))
            return
        if not kept and not added and not self._has_comments(node.start, node.end) and self._closes_on_own_line(node):
            yield _Splice(node.start + 1, node.end - 1)
            return
        last_kept = max(kept, default=None)
        counting = {child.key: child for child in node.children}
        kept_until = node.start
        for child in node.children:
            comma = self._comma_after(child)
            needs_comma = child.lead in kept and (child.lead != last_kept or bool(added))
            if needs_comma and comma is None:
                yield _Splice(child.end, child.end, ",")
            elif comma is not None and not needs_comma:
                yield _Splice(comma, comma + 1)
            if child.lead not in kept:
                yield self._removal(child, kept_until)
                continue
            kept_until = child.end
            if child.key is None or counting[child.key] is child:  # of a repeated key, the last counts
                yield from self.splices(child, kept[child.lead])
        if added:
            yield self._addition(node, added)

    def _closes_on_own_line(self, node: Node) -> bool:
        return "\n" in self._source[node.children[-1].end : node.end]

    def _comma_after(self, child: Node) -> int | None:
        position = document.skip(self._blank, child.end)
        return position if self._blank[position] == "," else None

    def _removal(self, child: Node, kept_until: int) -> _Splice:
        start = len(self._source[: child.lead].rstrip())
        comments = self._comments(child.lead, child.end, self._margin(child.lead))
        ends_its_line = re.compile(r",?[ \t]*\r?\n").match(self._source, child.end)
        if comments:
            return _Splice(child.lead, child.end, comments.rstrip() if ends_its_line else comments)
        if not ends_its_line and "//" in self._source[kept_until : child.lead]:
            start = child.lead  # or what follows could become part of a comment on the line before
        return _Splice(start, child.end)

    def _addition(self, parent: Node, members: list[tuple[str | None, Any]]) -> _Splice:
        """After the last comment, which stays beside what it is about."""
        layout = self._layout
        closing = parent.end - 1
        position = len(self._source[:closing].rstrip())
        line_end = re.compile(r"[ \t]*(?=\r?\n)").match(self._source, position, closing)
        outer = self._margin(parent.lead)
        inner = outer + layout.unit
        if parent.children and "\n" in self._blank[parent.start : parent.children[-1].lead]:
            inner = self._margin(parent.children[-1].lead)
        gap = layout.ending + inner
        body = ",".join(gap + layout.member(key, value, gap, is_spread=True) for key, value in members)
        if line_end:
            return _Splice(line_end.end(), line_end.end(), body)
        if closing == parent.start + 1:
            body += layout.ending + outer
        return _Splice(position, position, body)

    def _margin(self, position: int) -> str:
        line = self._source[self._source.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _has_comments(self, start: int, end: int) -> bool:
        return self._source[start:end] != self._blank[start:end]

    def _comments(self, start: int, end: int, margin: str) -> str:
        """Those inside something that goes, each followed by a line break."""
        return "".join(comment + self._layout.ending + margin for _, comment in _comments_in(self._source[start:end]))


def _aligned(children: tuple[Node, ...], wanted: list[Any]) -> dict[int, Any]:
    """What each element that stays becomes, by its position. They stand for the start of `wanted`, in order."""
    kept: dict[int, Any] = {}
    for number, child in enumerate(children):
        if len(kept) == len(wanted):
            break
        value = wanted[len(kept)]
        if child.value == value or not any(later.value == value for later in children[number + 1 :]):
            kept[child.lead] = value
    return kept
