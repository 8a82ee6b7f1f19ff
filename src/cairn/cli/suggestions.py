"""The commands that someone who typed an unknown one may have meant."""

from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from typing import Any

from cairn.base import text

_LEAST_LIKENESS = 0.65
_MOST = 3
Words = tuple[str, ...]


def for_unknown(context: Any, name: str, long_forms: Collection[str]) -> str:
    """The error's words. `long_forms` are commands that have a shorter name."""
    nearest = _nearest(context, name.lower())
    here = _path_of(context)
    if siblings := [words for words in nearest if words[:-1] == here]:
        lines = [" ".join(words) for words in siblings]
    else:
        lines = [" ".join(words) for words in sorted(nearest, key=len) if " ".join(words) not in long_forms]
    if not here and name.lower() == "status":  # as in git; the harness's is seldom what is wanted
        lines = ["resume", "doctor", *lines]
    unknown = f"No such command {name!r}."
    if not lines:
        return unknown
    return f"{unknown} Did you mean {text.one_of([f'`cairn {line}`' for line in lines[:_MOST]])}?"


def _nearest(context: Any, name: str) -> list[Words]:
    commands = _commands(context, context.find_root().command, ())
    likeness = {words: SequenceMatcher(None, name, words[-1]).ratio() for words in commands}
    best = max(_LEAST_LIKENESS, *likeness.values())
    return [words for words, ratio in likeness.items() if ratio == best]


def _commands(context: Any, group: Any, path: Words) -> Iterator[Words]:
    for name in group.list_commands(context):
        yield (*path, name)
        command = group.get_command(context, name)
        if hasattr(command, "list_commands"):
            yield from _commands(context, command, (*path, name))


def _path_of(context: Any) -> Words:
    return (*_path_of(context.parent), context.info_name) if context.parent else ()
