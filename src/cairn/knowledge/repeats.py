"""Which findings only repeat another, or were overtaken by one.

Those that were kept or dropped count as well. Otherwise a verdict would uncover whatever had given way to its item.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from cairn.context import payloads
from cairn.context.events import Event, by_time
from cairn.knowledge import excerpts, likeness

# These are worded anew each time. Likeness says nothing of the others: two answers to a question differ in one word.
_RETOLD = ("cause", "distill")


def distinct(listed: Sequence[Event], settled: Sequence[Event], pinned: Container[str]) -> list[Event]:
    """Newest first. Of those with the same words, the first counts."""
    listed = _without_hearsay(listed, settled)
    spare = {name for finding in (*listed, *settled) for name in finding.payload(payloads.Finding).overtakes}
    spare |= _like_a_settled_one(listed, settled) | _causes_that_are_quoted(listed, settled)
    by_words: dict[str | None, Event] = {}
    for finding in sorted(listed, key=by_time):
        if finding.id not in spare or finding.id in pinned:
            by_words.setdefault(finding.key, finding)
    return list(reversed(by_words.values()))


def _without_hearsay(listed: Sequence[Event], settled: Sequence[Event]) -> list[Event]:
    """What a session says of a commit gives way to git, and to its plan. A verdict on it holds for git's form too."""
    first_hand = _by_subject(finding for finding in (*listed, *settled) if not _is_hearsay(finding))
    judged = _by_subject(filter(_is_hearsay, settled))
    standing = []
    for finding in listed:
        rivals = judged[_subject(finding)] if _signal(finding) == "commit" else []
        if _is_hearsay(finding):
            rivals = [*rivals, *first_hand[_subject(finding)]]
        if not any(_is_same_change(finding, rival) for rival in rivals):
            standing.append(finding)
    return standing


def _by_subject(found: Iterable[Event]) -> dict[str, list[Event]]:
    by_subject: dict[str, list[Event]] = defaultdict(list)
    for finding in found:
        by_subject[_subject(finding)].append(finding)
    return by_subject


def _is_same_change(commit: Event, other: Event) -> bool:
    """Given the same subject, which many commits may have."""
    if _signal(other) != "commit" and other.session == commit.session:
        return True
    return likeness.retells(likeness.words(commit.why or ""), likeness.words(other.why or ""))


def _like_a_settled_one(listed: Sequence[Event], settled: Sequence[Event]) -> set[str]:
    judged = [(finding, likeness.words(finding.text)) for finding in settled if _signal(finding) in _RETOLD]
    spare = set()
    for finding in listed:
        if judged and _signal(finding) in _RETOLD:
            own = likeness.words(finding.text)
            alike = (other for other, words in judged if likeness.are_alike(own, words))
            if not all(likeness.are_about_other_files(finding, other) for other in alike):
                spare.add(finding.id)
    return spare


def _causes_that_are_quoted(listed: Sequence[Event], settled: Sequence[Event]) -> set[str]:
    """A cause often goes on to be the context of its session's plan, or the body of its commit."""
    reasons: dict[str | None, list[str]] = defaultdict(list)
    for finding in (*listed, *settled):
        if finding.grade == excerpts.QUOTED and finding.why:
            reasons[finding.session].append(finding.why)
    spare = set()
    for cause in listed:
        for reason in reasons[cause.session] if _signal(cause) == "cause" else ():
            if likeness.retells(likeness.words(cause.text), likeness.words(reason)):
                spare.add(cause.id)
    return spare


def _subject(finding: Event) -> str:
    return excerpts.without_pull_request(finding.text).casefold()


def _signal(finding: Event) -> str:
    return finding.payload(payloads.Finding).signal


def _is_hearsay(finding: Event) -> bool:
    return finding.session is not None and _signal(finding) == "commit"
