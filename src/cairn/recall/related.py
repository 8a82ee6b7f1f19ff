"""Which knowledge and which earlier sessions a prompt brings to mind. Mostly none: wrong context is worse than none.

The prompt's hook imports this, so it stays light. docs/recall.md explains the rules.
"""

import math
import os
from collections import defaultdict

from cairn.base import patterns
from cairn.context.index import cue_words
from cairn.context.index.cues import CLOSE, Cues, Match, Words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence
    from typing import Any

    Offer = dict[str, Any]  # an ITEM, as JSON

MOST_OFFERS = 3

# How much of a prompt is read, from either end.
_END_CHARACTERS = 5000
_MOST_FILES = 20
_MOST_ERRORS = 2
_LONG_PROMPT = 400
_ERROR_LINE = patterns.lazy(r"(?:Error|Exception|ERROR|error|fatal|panic|FAIL(?:ED)?)\b[^\n:]{0,20}: *\S")

# Knowledge is scored by the cosine between its words and the prompt's.
_VERY_CLOSE = 0.32
_NAMED_FILE = 0.4
_CANDIDATE_SHARE = 0.7

# A session is scored by the share of the prompt's weight that it has, and gains from files and the branch.
_ENOUGH = 0.1
_ENOUGH_WITHOUT_SUBJECT = 0.25
_EDITED_NAMED_FILES = 0.7
_SAME_BRANCH = 0.4
_BRANCH_NAME_SHARE = 0.6
_NEAR_THE_BEST = 0.6
_LATEST = 3  # sessions, for which any two words in common will do


class Prompt:
    def __init__(self, said: str, files: "Sequence[str]" = (), branch: str | None = None, root: str | None = None):
        """`files` are from the top of the project, which is at `root`."""
        if len(said) > 2 * _END_CHARACTERS:
            said = f"{said[:_END_CHARACTERS]}\n{said[-_END_CHARACTERS:]}"
        self.said = said.replace(f"{root}/", "./") if root else said
        self.branch = branch
        self.root = root
        mentions = list(dict.fromkeys(cue_words.paths_in(self.said)))[:_MOST_FILES]
        self.files = {word for path in mentions for word in cue_words.of_mention(path)}
        self.files |= {cue_words.of_file(path)[1] for path in files}
        self.files |= {word for path in (*mentions, *files) for word in cue_words.of_folders(path)}

    def passages(self) -> list[str]:
        """All of it, and the lines that would be lost in a long one: its heading and the errors that it quotes."""
        lines = [line for line in self.said.splitlines() if line.strip()]
        if len(lines) < 2:
            return [self.said]
        errors = list(dict.fromkeys(filter(_ERROR_LINE.search, lines)))[-_MOST_ERRORS:]
        opening = next((line for line in lines[:3] if line.startswith("#")), lines[0])
        return [self.said, *errors, *([opening] if len(self.said) > _LONG_PROMPT else [])]


def ranked(cues: Cues, prompt: Prompt, is_first: bool = True, own_session: str | None = None) -> "list[Offer]":
    """Only a session's first prompt gets earlier sessions. A later one gets only knowledge that is very close."""
    passages = [Words(cues, passage) for passage in prompt.passages()]
    offers = _knowledge(cues, prompt, passages, CLOSE if is_first else _VERY_CLOSE)
    if is_first:
        offers += _sessions(cues, prompt, passages, own_session)
    return [offer for offer in offers if own_session is None or offer["session"] != own_session]


def best(offers: "list[Offer]", known: "Collection[str]" = (), limit: int = MOST_OFFERS) -> "list[Offer]":
    """At most one from a session. `known` are the ids of what the reader has already."""
    chosen: dict[str, Offer] = {}
    for offer in offers:
        if offer["id"] not in known:
            chosen.setdefault(offer["session"] or offer["id"], offer)
    return list(chosen.values())[:limit]


def _knowledge(cues: Cues, prompt: Prompt, passages: list[Words], least: float) -> "list[Offer]":
    scores: dict[int, float] = defaultdict(float)
    for words in passages:
        for match in cues.matches(words.for_knowledge(), of_sessions=False):
            if match.is_telling(is_only_word=len(words) == len(passages) == 1):
                scores[match.row] = max(scores[match.row], match.score)
    # A file that has many notes singles out none of them, unless files are all that was asked about.
    having = cues.counts(prompt.files)
    on_files = {word: _NAMED_FILE / math.sqrt(max(1, notes / MOST_OFFERS)) for word, (_, notes) in having.items()}
    head_start = 0 if any(passages) else least
    for match in cues.matches(on_files, of_sessions=False):
        scores[match.row] += head_start + min(match.score, _NAMED_FILE)

    close = {row: cues.item(row) for row, score in scores.items() if score >= least}
    for row, offer in close.items():
        if "candidate" in offer["flags"]:
            scores[row] *= _CANDIDATE_SHARE
        if _has_lost_its_files(offer, prompt.root):
            offer["flags"].append("files-gone")
    best_first = sorted(close, key=lambda row: (scores[row], row), reverse=True)
    found = [close[row] for row in best_first if scores[row] >= least]
    return sorted(found, key=lambda offer: "files-gone" in offer["flags"])


def _has_lost_its_files(offer: "Offer", root: str | None) -> bool:
    paths = offer["files"]
    return bool(root and paths) and not any(os.path.lexists(f"{root}/{path}") for path in paths)


def _sessions(cues: Cues, prompt: Prompt, passages: list[Words], own_session: str | None) -> "list[Offer]":
    whole = passages[0]
    by_words = [match for words in passages for match in cues.matches(words.for_sessions(), of_sessions=True)]
    by_files = cues.matches(dict.fromkeys(prompt.files, 1.0), of_sessions=True)
    by_branch, by_branch_name = [], []
    # The branch says what the work is when the prompt does not, but not when that is about something else.
    if prompt.branch and not whole.is_foreign:
        by_branch = cues.matches({cue_words.BRANCH + prompt.branch: 1}, of_sessions=True)
        by_branch_name = cues.matches(Words(cues, prompt.branch).for_sessions(), of_sessions=True)

    evidence: dict[int, float] = defaultdict(float)
    for match in by_words:
        if _is_on_the_subject(match) or (match.words > 1 and _later_sessions(cues, match) < _LATEST):
            evidence[match.row] = max(evidence[match.row], match.score)
    for match in filter(_is_on_the_subject, by_branch_name):
        evidence[match.row] = max(evidence[match.row], _BRANCH_NAME_SHARE * match.score)
    for match in by_files:
        evidence[match.row] += _EDITED_NAMED_FILES * (1 - 0.5**match.words)
    for match in by_branch:
        evidence[match.row] += _SAME_BRANCH
    evidence.pop(cues.row_of_session(own_session), None)  # which would set the bar for the others

    matches = {match.row: match for match in (*by_words, *by_files, *by_branch, *by_branch_name)}
    scores = {row: score * _promise(cues, matches[row]) for row, score in evidence.items() if score >= _ENOUGH}
    least = _NEAR_THE_BEST * max(scores.values(), default=0)
    best_first = sorted(scores, key=lambda row: (scores[row], matches[row].time), reverse=True)
    return [cues.item(row) for row in best_first if scores[row] >= least]


def _is_on_the_subject(match: Match) -> bool:
    """A long session has said most words once, so one of them has to be of its goal, its branch or its files."""
    return match.words > 1 and (match.has_key_word or match.score >= _ENOUGH_WITHOUT_SUBJECT)


def _promise(cues: Cues, session: Match) -> float:
    """Work comes back to what was changed lately, and a session that changed nothing has little to show."""
    recency = 1 + 0.25 / (1 + _later_sessions(cues, session) / _LATEST)
    return recency * (session.edited + 0.5) / (session.edited + 3)


def _later_sessions(cues: Cues, session: Match) -> int:
    return cues.sessions_since(session.time, most=10 * _LATEST)
