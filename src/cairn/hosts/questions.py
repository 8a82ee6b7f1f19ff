"""The agent's questions, kept in the context until the person's answers come."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from cairn.hosts.contract import Context, Step
from cairn.hosts.fields import mapping, mappings, word

_MOST = 10  # questions in a call, and options in a question
_CHARACTERS = 2000


class Question(NamedTuple):
    name: str  # what its answer is filed under
    text: str
    options: tuple[tuple[str, str], ...] = ()

    def answered(self, identity: str, answer: object, notes: str = "") -> Iterator[Step]:
        """The answer is a text, or a list of them. Notes with no answer are the answer."""
        said = ", ".join(filter(None, map(word, answer))) if isinstance(answer, list) else word(answer)
        if not said:
            said, notes = notes, ""
        if said:
            yield Step("answer", identity, said, output=notes, about=self.text, options=self.options)


def listed(given: object) -> list[Question]:
    """The hosts' tools for asking take much the same arguments."""
    return [_question(asked) for asked in mappings(given)[:_MOST]]


def _question(asked: dict[str, Any]) -> Question:
    text = word(asked.get("question") or asked.get("title"))[:_CHARACTERS]
    offered = asked.get("options")
    options = map(_option, offered[:_MOST] if isinstance(offered, list) else ())
    return Question(word(asked.get("id")) or text, text, tuple(options))


def _option(offered: object) -> tuple[str, str]:
    label = word(offered) or word(mapping(offered).get("label"))
    return label[:_CHARACTERS], word(mapping(offered).get("description"))[:_CHARACTERS]


def remember(context: Context, call: str, questions: Iterable[Question]) -> None:
    rows = [[name, text, [list(option) for option in options]] for name, text, options in questions]
    waiting = [*mapping(context.get("questions")).items(), (call, rows)]
    context["questions"] = dict(waiting[-_MOST:])


def take(context: Context, call: str) -> list[Question]:
    """Those that the call asked, if it asked any."""
    return _restored(mapping(context["questions"]).pop(call, ())) if "questions" in context else []


def worded(context: Context, text: str) -> Question | None:
    """The latest that was asked in these words."""
    waiting = [question for rows in mapping(context.get("questions")).values() for question in _restored(rows)]
    return next((question for question in reversed(waiting) if question.text == text), None)


def _restored(rows: Iterable[Any]) -> list[Question]:
    return [Question(name, text, tuple(map(tuple, options))) for name, text, options in rows]
