"""What is written inside memory files: frontmatter, and the index's links."""

import posixpath
import re
from typing import Any
from urllib.parse import unquote

from cairn import patterns

INDEX = "MEMORY.md"
# How much of the index Claude Code loads.
INDEX_LINES = 200
INDEX_CHARACTERS = 25_000

_OPENING = patterns.lazy(r"\A(?:\s|\ufeff|<!--(?:(?!-->).)*-->)*---[ \t]*(?:\r\n|\r|\n)", re.DOTALL)
_CLOSING = patterns.lazy(r"(?:\A|[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n|\r|\n|\Z)")
_LINK = patterns.lazy(r"\]\(\s*(?:<([^>\n]{1,500})>|((?:[^()\n]|\([^()\n]*\)){1,500}))|\[\[([^\]|#\n]{1,500})")
_BULLETS = ("- ", "* ", "+ ")
_MOST_FRONTMATTER = 64 * 1024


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


def declared(content: str) -> dict[str, list[str]]:
    """Each `type` and `name` that the frontmatter declares, in lower case. A key given twice counts twice."""
    source, _ = split(content)
    found: dict[str, list[str]] = {"type": [], "name": []}
    if source is None:
        return found
    import yaml

    try:
        if len(source) > _MOST_FRONTMATTER:
            raise FrontmatterError("it is too long")
        # Nodes rather than values: nothing is constructed, and aliases are not expanded.
        root = yaml.compose(source, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError, ValueError):
        raise FrontmatterError("it is not valid YAML") from None
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise FrontmatterError("it does not hold `key: value` lines")
    nodes: list[Any] = [root] if root else []
    for node in nodes:
        for key, value in node.value:
            name = key.value.strip().lower() if key.id == "scalar" else ""
            if name in found:
                members = value.value if value.id == "sequence" else [value]
                found[name] += [each.value.strip().lower() for each in members if each.id == "scalar"]
            elif value.id == "mapping" and all(value is not seen for seen in nodes):
                nodes.append(value)
            elif value.id == "scalar" and name == "metadata" and "type" in value.value.lower():
                raise FrontmatterError("its metadata does not hold `key: value` lines")
    return found


def targets(line: str) -> list[str]:
    """The files that a line links to, in lower case and without `.md`."""
    found = []
    for match in _LINK.finditer(line):
        target = re.sub(r"\s+[\"'].*|#.*", "", match[1] or match[2] or match[3]).strip()
        if target and "://" not in target:
            found.append(link_name(posixpath.normpath(unquote(target).replace("\\", "/"))))
    return found


def link_name(path: str) -> str:
    import unicodedata

    return unicodedata.normalize("NFC", path).lower().removesuffix(".md")


def refers_to(line: str, paths: set[str], names: set[str] | frozenset[str] = frozenset()) -> bool:
    """Whether an index line links to one of the files, or mentions it by its file name."""
    if not paths:
        return False
    linked = targets(line)
    full = {link_name(path) for path in paths}
    known = full | {posixpath.basename(name) for name in full} | names
    if any(target in known or any(target.endswith(f"/{name}") for name in full) for target in linked):
        return True
    lowered = line.lower()
    mentioned = (name for name in (posixpath.basename(path).lower() for path in paths) if "." in name)
    return any(name in lowered and re.search(rf"(?<![\w.-]){re.escape(name)}(?!\w)", lowered) for name in mentioned)


def entries(content: str) -> list[str]:
    """The index in pieces: a linking line with the indented lines that continue it, or any other single line."""
    found: list[str] = []
    continues = False
    for line in lines(content):
        # As in Markdown, a list item also goes on in a plain line right under it.
        is_wrapped = (
            continues and found[-1].lstrip().startswith(_BULLETS) and not re.match(r"[-*+#>|<`]|\d+[.)] ", line)
        )
        if continues and (line[:1] in " \t" or is_wrapped) and line.strip() and not targets(line):
            found[-1] += line
        else:
            found.append(line)
            continues = bool(targets(line))
    return found


def index_overflow(content: str) -> str | None:
    """How the index is longer than the host loads, if it is."""
    try:
        body = split(content)[1]
    except FrontmatterError:
        body = content
    loaded = re.sub(r"<!--.*?-->\n?", "", body, flags=re.DOTALL).strip()
    if (length := len(lines(loaded))) > INDEX_LINES:
        return f"{INDEX} has {length} lines, and the agent loads only the first {INDEX_LINES}"
    if len(loaded) > INDEX_CHARACTERS:
        return f"{INDEX} has {len(loaded):,} characters, and the agent loads only the first {INDEX_CHARACTERS:,}"
    return None
