"""What is written inside memory files: frontmatter, and the index's links."""

import json
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple
from urllib.parse import unquote

from cairn.base import patterns

INDEX = "MEMORY.md"
# How much of the index Claude Code loads.
INDEX_LINES = 200
INDEX_CHARACTERS = 25_000
# Not Markdown's, but what a list that was pasted from elsewhere has.
TYPED_BULLETS = "•◦‣▪●·"

_OPENING = patterns.lazy(r"\A(?>\s|\ufeff|<!--.*?-->)*+---[ \t]*(?:\r\n|\r|\n)", re.DOTALL)
_COMMENT = patterns.lazy(r"<!--.*?(?P<closing>-->\n?|\Z)", re.DOTALL)
_CLOSING = patterns.lazy(r"(?:\A|[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n|\r|\n|\Z)")
_LINK = patterns.lazy(
    r"\]\(\s{0,9}+(?:<(?P<angled>[^<>\n]{1,500}+)>|(?P<plain>(?:[^()\n]|\([^()\n]{0,500}+\)){1,500}+))"
    r"|\[\[(?P<wiki>[^\]|#\n]{1,500})"
)
_FIELD = patterns.lazy(r"([ \t]*+[\w-]++:[ \t]++)(.+)")
# What makes Claude Code quote a value and parse the frontmatter again.
_NEEDS_QUOTES = patterns.lazy(r"[{}[\]*&#!|>%@`]|: ")
_DESCRIPTION = patterns.lazy(r"^description:[ \t]*+(?:[|>][+-]?$)?(.*(?:\n[ \t].*)*)", re.MULTILINE)
_FILE_NAME = patterns.lazy(r"[\w.-]+")
_BULLETS = ("- ", "* ", "+ ")
_MOST_FRONTMATTER = 64 * 1024
_MOST_MEMBERS = 20
_MOST_VALUE_CHARACTERS = 200
_MOST_NAME_CHARACTERS = 256


class FrontmatterError(ValueError):
    pass


def is_index(path: str) -> bool:
    """The index, a nested one, or a conflict copy of either."""
    return bool(re.fullmatch(r"memory(\.conflict-[0-9a-f]+)*\.md", posixpath.basename(path).lower()))


def lines(content: str) -> list[str]:
    """Lines with their ends. Unlike `splitlines`, only CR and LF end one."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", content)


def split(content: str) -> tuple[str | None, str]:
    """The frontmatter's source, if there is any, and the body."""
    opening = _OPENING.match(content)
    if not opening:
        return None, content
    rest = content[opening.end() :]
    if not (closing := _CLOSING.search(rest)):
        raise FrontmatterError("it is never closed")
    return rest[: closing.start()], rest[closing.end() :]


class Declared(NamedTuple):
    """What frontmatter says, in lower case. A key that is given twice counts twice."""

    types: list[str]  # at the top or under `metadata`, where the host looks
    other_types: list[str]
    names: list[str]


def declared(content: str) -> Declared:
    found = Declared([], [], [])
    source, _ = split(content)
    root = None if source is None else _parsed(source)
    waiting = [(root, True)] if root else []
    seen = {id(root)}
    while waiting:
        node, host_reads_it = waiting.pop()
        for key, value in node.value:
            name = key.value.strip().lower() if key.id == "scalar" else ""
            if name == "type" and host_reads_it:
                found.types.extend(_words(value))
            elif name == "type":
                found.other_types.extend(_words(value))
            elif name == "name":
                found.names.extend(_words(value))
            elif value.id == "mapping" and id(value) not in seen:
                seen.add(id(value))
                waiting.append((value, host_reads_it and name in ("metadata", "<<")))
            elif name == "metadata" and value.id != "mapping" and "type" in " ".join(_words(value)):
                raise FrontmatterError("its metadata does not hold `key: value` lines")
    return found


def _words(value: Any) -> list[str]:
    members = value.value[:_MOST_MEMBERS] if value.id == "sequence" else [value]
    return [_word(member) for member in members]


def _word(node: Any) -> str:
    return node.value[:_MOST_VALUE_CHARACTERS].strip().lower() if node.id == "scalar" else "a nested type"


def _parsed(source: str) -> Any:
    """Nodes rather than values: nothing is constructed, and aliases are not expanded."""
    import yaml

    if len(source) > _MOST_FRONTMATTER:
        raise FrontmatterError("it is too long")
    quoted = "\n".join(_with_quoted_value(line.rstrip()) for line in lines(source))
    for attempt in (source, quoted):
        try:
            root = yaml.compose(attempt, yaml.SafeLoader)
        except (yaml.YAMLError, RecursionError, ValueError):
            continue
        if root is not None and not isinstance(root, yaml.MappingNode):
            raise FrontmatterError("it does not hold `key: value` lines")
        return root
    raise FrontmatterError("it is not valid YAML")


def _with_quoted_value(line: str) -> str:
    """Agents write `description: Rule: keep cents`, which is not YAML. The host takes such a value as text."""
    field = _FIELD.fullmatch(line)
    if field is None:
        return line
    key, value = field.groups()
    is_quoted = value[0] in "\"'" and value.endswith(value[0])
    is_block_or_comment = value[0] == "#" or value.rstrip("+-") in ("|", ">")
    if is_quoted or is_block_or_comment or not _NEEDS_QUOTES.search(value):
        return line
    return key + json.dumps(value, ensure_ascii=False)


def targets(line: str) -> list[str]:
    """The files that a line links to, in lower case and without `.md`."""
    names = []
    for match in _LINK.finditer(line):
        target = re.sub(r"\s[\"'].*|#.*", "", match["angled"] or match["plain"] or match["wiki"]).strip()
        if target and "://" not in target:
            names.append(link_name(posixpath.normpath(unquote(target).replace("\\", "/"))))
    return names


def link_name(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower().removesuffix(".md")


class References:
    """The ways in which an index line can refer to some files: by a link, or by a file's name in its text."""

    def __init__(self, paths: Iterable[str], declared_names: Iterable[str] = (), others: Collection[str] = ()) -> None:
        """A link counts by its last part, since agents get folders wrong; unless it names one of `others`."""
        paths = list(paths)
        self._others = others
        self._linked = {posixpath.basename(link_name(path)) for path in paths} | set(declared_names)
        base_names = (posixpath.basename(path).lower() for path in paths)
        file_names = {name for name in base_names if "." in name}
        self._words = {name for name in file_names if _FILE_NAME.fullmatch(name)}
        self._phrases = file_names - self._words

    def are_in(self, entry: str) -> bool:
        if not self._linked:
            return False
        linked = targets(entry)
        for target in linked:
            if target not in self._others and not self._linked.isdisjoint((target, posixpath.basename(target))):
                return True
        lowered = entry.lower()
        if linked and linked[0] in self._others:
            own_file = f"{linked[0]}.md"
            lowered = lowered.replace(f"[{own_file}]", "").replace(f"({own_file})", "")
        return self._are_named_in(lowered)

    def _are_named_in(self, lowered: str) -> bool:
        for word in _FILE_NAME.findall(lowered):
            # A full stop or a dash may follow the name.
            ends = (stop.start() for stop in re.finditer(r"[.-]|$", word[:_MOST_NAME_CHARACTERS]))
            if any(word[:end] in self._words for end in ends):
                return True
        return any(phrase in lowered for phrase in self._phrases)


def is_entry_for(entry: str, index_path: str, path: str) -> bool:
    """Whether this is the file's own entry in that index, and not one that merely mentions it."""
    linked = targets(entry)
    if not linked:
        return False
    target = linked[0]
    name = link_name(path)
    if target.startswith(("/", "~")):
        return target.endswith(f"/{name}")
    return posixpath.normpath(posixpath.join(link_name(posixpath.dirname(index_path)), target)) == name


def entries(content: str) -> list[str]:
    """The index in pieces: a linking line with the indented lines that continue it, or any other single line."""
    pieces: list[list[str]] = []
    has_link = is_bullet = False
    for line in lines(content):
        links = bool(targets(line))
        # As in Markdown, a list item also goes on in a plain line right under it.
        is_wrapped = is_bullet and not re.match(r"[-*+#>|<`]|\d+[.)] ", line)
        if has_link and (line.startswith((" ", "\t")) or is_wrapped) and line.strip() and not links:
            pieces[-1].append(line)
        else:
            pieces.append([line])
            has_link = links
            is_bullet = line.lstrip().startswith(_BULLETS)
    return ["".join(entry) for entry in pieces]


def body_of(content: str) -> str:
    """Without the frontmatter, where that can be told apart."""
    try:
        _, body = split(content)
    except FrontmatterError:
        return content
    return body


def as_loaded(index: str) -> str:
    """Without frontmatter and comments, as the host gives it to its agent."""
    return _COMMENT.sub(lambda comment: "" if comment["closing"] else comment[0], body_of(index)).strip()


def blanked(index: str) -> str:
    """The same as `as_loaded`, but with every line in its place."""
    body = body_of(index)
    above = "\n" * index.removesuffix(body).count("\n")
    return above + _COMMENT.sub(lambda found: "\n" * found[0].count("\n") if found["closing"] else found[0], body)


def description(content: str) -> str:
    """What its frontmatter says that a file is about, or else its first line. This does not load the YAML parser."""
    try:
        source, body = split(content)
    except FrontmatterError:
        source, body = content, ""
    if found := _DESCRIPTION.search("\n".join((source or "").splitlines())):
        return " ".join(found[1].split()).strip("\"'")
    return body.lstrip("# \t\r\n").partition("\n")[0].strip()


def index_overflow(content: str) -> str | None:
    """How the index is longer than the host loads, if it is."""
    loaded = as_loaded(content)
    if (length := len(lines(loaded))) > INDEX_LINES:
        return f"{INDEX} has {length} lines, and the agent loads only the first {INDEX_LINES}"
    if len(loaded) > INDEX_CHARACTERS:
        return f"{INDEX} has {len(loaded):,} characters, and the agent loads only the first {INDEX_CHARACTERS:,}"
    return None
