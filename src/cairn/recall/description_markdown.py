"""A pull request's description as Markdown, in a size that the forges accept."""

from collections.abc import Iterator
from typing import NamedTuple

from cairn.base import markdown, text
from cairn.briefing.item import Item
from cairn.context import kinds
from cairn.recall.outline import Outline, TestResult

# GitHub takes 65,536 characters. The rest is for the headings, and for what the author adds.
_MOST_BYTES = 60_000
_MOST_COMMITS = 50
_TEXT_CHARACTERS = 500
_REASON_CHARACTERS = 700
_HEADINGS = {"decisions": "Decisions", "rejected": "Rejected approaches", "lessons": "Lessons"}


class Change(NamedTuple):
    commit: str
    subject: str
    why: str | None


class Contents(NamedTuple):
    empty_range: str | None  # its name, if it has no commits
    outline: Outline
    notes: list[Item]  # oldest first, as are the changes
    changes: list[Change]
    earlier_commits: int


class _Section(NamedTuple):
    heading: str
    lines: list[str]
    left_out: int = 0
    keeps_latest: bool = True


def written(contents: Contents) -> str:
    sections = _fitted([section for section in _sections(contents) if section.lines])
    if sections:
        return "\n".join(map(_section, sections))
    if contents.empty_range:
        return f"There are no commits to describe in {markdown.code(contents.empty_range)}.\n"
    return "Nothing was recorded.\n"


def _sections(contents: Contents) -> Iterator[_Section]:
    outline = contents.outline
    yield _Section("Goal", list(map(_note, outline.goals)), keeps_latest=False)
    yield _Section("Done", [_note(note) for note in contents.notes if note.kind == "milestone"])
    groups = {kind: listed.in_why for kind, listed in kinds.lists().items()}
    for group, heading in _HEADINGS.items():
        yield _Section(heading, [_note(note) for note in contents.notes if groups.get(note.kind) == group])
    yield _Section("Tests", list(map(_test, outline.tests)), keeps_latest=False)
    yield _Section("Still open", list(map(_note, outline.open)), keeps_latest=False)
    shown = contents.changes[-_MOST_COMMITS:]
    yield _Section("Commits", list(map(_change, shown)), contents.earlier_commits + len(contents.changes) - len(shown))


def _fitted(sections: list[_Section]) -> list[_Section]:
    """The longest gives way, so that a flood of one kind does not push out the others."""
    sizes = [sum(map(_size, section.lines)) for section in sections]
    cut = [0] * len(sections)
    while sum(sizes) > _MOST_BYTES:
        longest = sizes.index(max(sizes))
        section, gone = sections[longest], cut[longest]
        sizes[longest] -= _size(section.lines[gone if section.keeps_latest else -1 - gone])
        cut[longest] += 1
    fitted = []
    for section, gone in zip(sections, cut, strict=True):
        lines = section.lines[gone:] if section.keeps_latest else section.lines[: len(section.lines) - gone]
        fitted.append(section._replace(lines=lines, left_out=section.left_out + gone))
    return fitted


def _size(line: str) -> int:
    return len(f"- {line}\n".encode())


def _section(section: _Section) -> str:
    is_paragraph = section.heading == "Goal" and len(section.lines) == 1
    body = "".join(f"{line}\n" if is_paragraph else f"- {line}\n" for line in section.lines)
    if section.left_out:
        body += f"\nLeft out: {section.left_out:,} {'earlier' if section.keeps_latest else 'more'}.\n"
    return f"## {section.heading}\n\n{body}"


def _note(item: Item) -> str:
    line = _with_reason(item.text, item.why)
    remarks = [flag.replace("-", " ") for flag in item.flags if flag in ("in-progress", "blocked")]
    if "inferred" in item.flags and item.kind == "goal":
        remarks.append("inferred from a session")
    if not item.quote:
        remarks += [_code(path) for path in item.files[:3] if path not in item.with_reason]
    return f"{line} ({', '.join(remarks)})" if remarks else line


def _change(change: Change) -> str:
    """The hash is bare, so that the forge links it."""
    return f"{change.commit[:7]} {_with_reason(change.subject, change.why)}"


def _with_reason(body: str, why: str | None) -> str:
    line = text.clip(text.one_line(body), _TEXT_CHARACTERS)
    if why:
        line += f" — {text.clip(text.one_line(why), _REASON_CHARACTERS)}"
    return markdown.escaped(line)


def _test(result: TestResult) -> str:
    line = f"{_code(result.command)} {result.verdict}"
    if result.failed:
        line += ": " + text.first_few([_code(name) for name in result.failed], 5)
    return f"{line} (code was edited after this run)" if result.edited_since else line


def _code(words: str) -> str:
    return markdown.code(text.clip(words, 200))
