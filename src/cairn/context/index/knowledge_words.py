"""The words of a piece of knowledge, and how strongly each brings it to mind."""

import math
import re
from typing import NamedTuple

from cairn.context.events import Event
from cairn.context.index import cue_words

_READ_CHARACTERS = 4000
_MOST_FILES = 200
# A name against a plain word, and the reason against the statement.
_NAME_WEIGHT = 1.5
_REASON_WEIGHT = 0.7


class Weighed(NamedTuple):
    strengths: dict[str, float]
    names: set[str]


def of(event: Event) -> Weighed:
    """Its statement and its reason each have the length 1, so that a long reason does not drown a short statement."""
    statement, reason = event.text[:_READ_CHARACTERS], (event.why or "")[:_READ_CHARACTERS]
    names = _names_in(statement) | _names_in(reason)
    strengths: dict[str, float] = {}
    for part, part_weight in ((statement, 1), (reason, _REASON_WEIGHT)):
        weights = {word: _NAME_WEIGHT if word in names else 1 for word in cue_words.of(part)}
        length = math.hypot(*weights.values())
        for word, weight in weights.items():
            strengths[word] = max(strengths.get(word, 0), part_weight * weight / length)
    paths = list(event.files)[:_MOST_FILES] or cue_words.paths_in(f"{statement} {reason}")
    for path in paths:
        strengths |= dict.fromkeys(cue_words.of_file(path), 1 / math.sqrt(len(paths)))
    return Weighed(strengths, names)


def _names_in(body: str) -> set[str]:
    """Identifiers, what is in backticks, and what has a capital within a sentence, as Redis does."""
    capitalised = re.findall(r"(?<=[\w,] )[A-Z]\w+", body)
    is_title_case = len(capitalised) > 1 and len(capitalised) * 2 >= len(body.split())
    quoted = re.findall(r"`(\w+)`", body)
    identifiers = (word for word in cue_words.of(body) if word.startswith(cue_words.IDENTIFIER))
    plain = [name for name in (*quoted, *([] if is_title_case else capitalised)) if len(cue_words.of(name)) == 1]
    return {*identifiers, *cue_words.of(" ".join(plain))}
