"""What a person asked for: a goal, a chore, or a plan to carry out."""

import re

from cairn.base import patterns, text
from cairn.sessions import prose

INTENT_CHARACTERS = 160
# How much of a long text is looked at.
_REQUEST_READ = 8000
_PLAN_READ = 2000
# In words: fewer say too little, and a longer request is judged by its first sentence alone.
_SHORTEST_GOAL = 4
_SHORTEST_STATEMENT = 7
_LONG_REQUEST = 25
# A first sentence of fewer characters may only lead in to the second.
_SHORT_SENTENCE = 30
_LOG_LINES = 3

_COURTESY = (
    r"(?:(?:ok(?:ay)?|so|now|and|also|then|great|good|cool|nice|thanks|please|yes|yeah|yep|hi|hey|alright|let'?s|let us"
    r"|(?:can|could|would|will) (?:you|we)|i (?:want|need|would like) (?:you )?to|help me|go ahead and|just|quickly"
    r"|start|continue|do|q)\b[\s,.:!-]*)*"
)
# Programs push and pull things too. Git's verbs take no object, a pronoun, or one of git's nouns.
_TO_GIT = (
    r"\s*(?:[^\w\s]|$)| (?:it|th(?:is|at|ese|em)|everything|what\w*|to|from|and|when|if|once|after|now|again|please)\b"
    r"| (?:[\w-]+ ){0,3}?"
    r"(?:up|changes?|branch|commits?|fix(?:es)?|code|work|tags?|pr|latest|main|master|origin|request)\b"
)
_CHORE_OPENING = patterns.lazy(
    _COURTESY + r"(?:(?:re-?)?review|rebase|commit|merge (?:in |the latest |origin/)?(?:main|master)|lint|squash"
    rf"|(?:push|pull)(?={_TO_GIT})"
    r"|resume|retry|run (?:the |all )?(?:tests?|lint)|(?:create|open|make|draft) (?:a |the )?(?:new |nice |draft )?"
    r"(?:branch|pr|pull request|commit)|a (?:code )?review|add?ress (?:them|it|these|those))\b",
    re.IGNORECASE,
)
# "Push notifications should…": the chore's verb is part of the subject.
_NOUN_FIRST = patterns.lazy(
    r"\w+(?: (?!(?:th\w+|wh\w+|it|if|and|my|our|i|we|you|once|after|to|so|please)\b)[\w-]+){1,2}"
    r" (?:should|must|needs?|is|are|do(?:es)?|can|fails?)(?:n?'t|not)?\b",
    re.IGNORECASE,
)
_CHORE_SUBJECT = patterns.lazy(
    r"\b(?:(?:pr|review|bugbot|copilot|unresolved|outstanding) (?:comments?|feedback)|feedback (?:on|in|from) the pr"
    r"|comments? on (?:the|this) pr|(?:merge|rebase) conflicts?|resolved? (?:the )?conflicts?|commit message"
    r"|lint(?:er|ing)? (?:errors?|issues?|failures?|is failing)|failing (?:tests?|ci|build)|(?:test|ci) failures?"
    r"|(?:tests?|ci|build|lint)\S* (?:(?:is|are) (?:still )?fail|i get (?:fail|(?:these )?errors))"
    r"|review (?:this|the) (?:branch|pr|changes?)|(?:merged?|rebased?|branch(?:es)?)\b.*\bconflict)",
    re.IGNORECASE,
)
_NEW_WORK = patterns.lazy(
    _COURTESY + r"(?:add|implement|fix|make|create|write|build|refactor|remove|delete|rename|support|change|replace"
    r"|migrate|move|update|convert|extract|introduce|apply|port|upgrade|sweep|document)\s(?!(?:it|th(?:is|at|em|ese))\b)",
    re.IGNORECASE,
)
# How a report of a problem or a need opens. A request in another script is given the benefit of the doubt.
_STATEMENT = patterns.lazy(
    r"(?:the|a|an|our|when|there(?:'s| is| are)|users?|(?:i|we) (?:need|want))\s|[^\x00-\u024f]", re.I
)
_PASTED = patterns.lazy(
    r"\s*(?:[$❯>⏺⎿│╭]|\d{4}-\d\d-\d\d[T ]|\[?\d\d:\d\d|at \S+ \(|File \"|Traceback|(?:high|medium|low) severity"
    r"|(?:error|fatal|panic|warning)\b.{0,12}:|(?:---|===|(?-i:FAIL|PASS))\s|ok  |[\w./-]+\.\w+:\d+|\{|\[\w+[:\]])",
    re.IGNORECASE,
)
_COMMAND = patterns.lazy(r"/([\w:.-]+)(?:\s+|$)")
_LINK = patterns.lazy(r"https?://\S+")
_PLAN_OPENING = patterns.lazy(r"(?:please )?implement (?:the following|this) plan:?\s", re.IGNORECASE)
_CONTINUATION = patterns.lazy(
    r"\b(continue|carry on|resume|go on|keep going|pick up|where were we|what(.s| is) next)"
    r"|^(?:retry|try again)\b",
    re.IGNORECASE,
)
_PLAN_LABEL = patterns.lazy(r"^(?:implementation )?plan\b\s*[:—-]?\s*|[\s:—-]*(?:implementation )?plan$", re.IGNORECASE)


def is_continuation(asked: str) -> bool:
    return bool(_CONTINUATION.search(asked[:80]))


def is_plan(asked: str) -> bool:
    return bool(_PLAN_OPENING.match(asked))


def plan_title(plan: str) -> str | None:
    heading = re.search(r"^#{1,3} +(.+)", plan[:_PLAN_READ], re.MULTILINE)
    if not heading:
        return None
    title = _PLAN_LABEL.sub("", heading[1].strip())
    is_section = title.lower() in ("", "context", "summary", "overview", "problem", "goal", "background")
    return None if is_section else text.clip(title, INTENT_CHARACTERS)


def of(asked: str, is_follow_up: bool = False) -> str | None:
    """The request as a goal for the team to see, or None for a chore or a few words."""
    words = gist(without_command(asked), 2 * INTENT_CHARACTERS)
    plain = _LINK.sub("", words)
    length = prose.length_in_words(plain)
    if length < _SHORTEST_GOAL or (is_follow_up and not _stands_alone(plain, length)):
        return None
    return None if is_chore(asked) else text.clip(words, INTENT_CHARACTERS)


def without_command(asked: str) -> str:
    command = _COMMAND.match(asked)
    return asked[command.end() :] if command else asked


def asks_for_work(asked: str) -> bool:
    return bool(_NEW_WORK.match(asked))


def is_chore(asked: str) -> bool:
    """Review, rebase, commit, lint, or failing tests: upkeep of work that something else asked for."""
    command = _COMMAND.match(asked)
    if command and re.search("review|commit|rebase|lint", command[1]):
        return True
    plain = _LINK.sub("", gist(without_command(asked), 2 * INTENT_CHARACTERS))
    sentences = re.split(r"(?<=[.?!])\s+|\s{2,}| - ", plain[:INTENT_CHARACTERS])
    first = sentences[0]
    if any(_CHORE_OPENING.match(opening) and not _NOUN_FIRST.match(opening) for opening in _openings(sentences)):
        return True
    subject = plain if prose.length_in_words(plain) < _LONG_REQUEST and not _NEW_WORK.match(first) else first
    return bool(_CHORE_SUBJECT.search(subject))


def _openings(sentences: list[str]) -> list[str]:
    """Where the request proper may begin: a few words that ask for nothing only lead in to it."""
    first = sentences[0]
    if _NEW_WORK.match(first):
        return [first]
    lead, _, rest = first.partition(", ")
    openings = sentences[:2] if len(first) < _SHORT_SENTENCE else [first]
    return [*openings, rest] if len(lead) < _SHORT_SENTENCE else openings


def _stands_alone(asked: str, length: float) -> bool:
    """Later requests mostly answer the agent or point at what it said, and mean nothing on their own."""
    if re.match(r"(?i)y(es|eah|ep)\b", asked):
        return False
    if _NEW_WORK.match(asked):
        return True
    return length >= _SHORTEST_STATEMENT and "?" not in asked and bool(_STATEMENT.match(asked))


def gist(asked: str, characters: int, with_evidence: bool = False) -> str:
    """A request on one line, without pasted logs and code. `with_evidence` keeps the start of a log that it cites."""
    asked = asked[:_REQUEST_READ]
    kept: list[str] = []
    for paragraph in re.split(r"\n\s*\n", prose.FENCED.sub("\n\n", asked)):
        lines = paragraph.strip("\n").split("\n")
        for position, line in enumerate(lines):
            if _PASTED.match(line):
                if with_evidence and kept and kept[-1].rstrip().endswith(":"):
                    kept += (text.clip(logged, INTENT_CHARACTERS) for logged in lines[position:][:_LOG_LINES])
                break  # what follows a log's first line in its paragraph is the same log
            kept.append(line)
    words = " ".join(" ".join(kept).split())
    if words.endswith(":") and (error := re.search(r"(?im)^.*(?:error|fail|fatal|cannot).*", asked[len(words) :])):
        words += " " + " ".join(error[0].split())  # "I get this error:" says nothing without it
    return text.clip(words, characters)
