"""What one session's work was for: the request or the proposal that its first substantial edits go back to."""

from collections.abc import Callable
from typing import NamedTuple

from cairn.briefing import session_summary
from cairn.context import payloads, sessions
from cairn.context.events import Event
from cairn.context.sessions import Turn
from cairn.sessions import defects, follow_ups, intent, prose, questions

_CHARACTERS = 1500
_FINDING_CHARACTERS = 300
# A thread is a side matter if another has this many times its edits.
_OUTWEIGHED = 2
_EDITS_A_COMMIT = 3
# How many turns may lie between a proposal and the go-ahead.
_MOST_ASIDES = 4
_SHORTEST_SUBJECT = 4  # words


class Purpose(NamedTuple):
    source: Event
    text: str
    led_to_edits: bool = False
    is_chore: bool = False
    go_ahead: Event | None = None  # the request that accepted it, if it is a proposal
    explained: str | None = None


class _Thread(NamedTuple):
    """Turns that edited, each following from the one before."""

    start: int
    turns: list[Turn]

    @property
    def edits(self) -> list[str]:
        return [path for turn in self.turns for path in turn.edits]

    @property
    def weight(self) -> int:
        """Commits count too, since subagents and scripts edit out of sight."""
        commits = sum(act.payload(payloads.Action).committed for turn in self.turns for act in turn.acts)
        return sum(map(sessions.is_code, self.edits)) + _EDITS_A_COMMIT * commits


def of(turns: list[Turn], counts: Callable[[Turn], bool]) -> Purpose | None:
    """`counts` says which turns are the branch's. The others may still be what those go back to."""
    is_whole = len(turns) < sessions.MOST_TURNS and not any(turn.request.abridged for turn in turns)
    if not is_whole:  # a teammate's, or with a private turn left out
        return None
    threads = _threads(turns, counts)
    heaviest = max((thread.weight for thread in threads), default=0)
    if threads and not heaviest and _is_an_aside(turns, threads[0]) and (opening := _origin(turns, 0)):
        return opening
    chore = None
    for thread in threads:
        found = _origin(turns, thread.start) if thread.weight * _OUTWEIGHED >= heaviest else None
        if found and not found.is_chore:
            return found
        chore = chore or found
    return chore


def stated(request: Event, led_to_edits: bool) -> Purpose:
    """From a request that was marked as its session's intent when it was captured. A teammate has no other."""
    if request.abridged or intent.is_plan(request.text):
        return Purpose(request, request.payload(payloads.Intent).intent, led_to_edits)
    return _asked(request)._replace(led_to_edits=led_to_edits)


def _threads(turns: list[Turn], counts: Callable[[Turn], bool]) -> list[_Thread]:
    threads: list[_Thread] = []
    for position, turn in enumerate(turns):
        if not turn.edited or not counts(turn):
            continue
        if threads and _continues(threads[-1], turn, turns[threads[-1].start]):
            threads[-1].turns.append(turn)
        else:
            threads.append(_Thread(position, [turn]))
    return threads


def _continues(thread: _Thread, turn: Turn, first: Turn) -> bool:
    asked = turn.request.text
    if intent.is_chore(first.request.text) and intent.of(asked, is_follow_up=True):
        return False  # the upkeep is over, and this is what it made way for
    is_about_same_files = not set(thread.edits).isdisjoint(turn.edits)
    return is_about_same_files or intent.is_chore(asked) or follow_ups.leans_back(asked)


def _origin(turns: list[Turn], start: int) -> Purpose | None:
    """Walk back from a turn that edited, to words that stand by themselves."""
    for position in range(start, 0, -1):
        request, previous = turns[position].request, turns[position - 1]
        if not follow_ups.leans_back(request.text):
            return _asked(request)
        if _ends_a_design(turns[:position]):
            break
        if accepted := _accepted(turns, position):
            return accepted
        is_after_talk = not previous.edited and not _names_work(previous, is_opening=position == 1)
        if (is_after_talk and not follow_ups.is_brief(request.text)) or _changes_the_subject(previous, request):
            return _asked(request)
    opening = turns[0].request
    if intent.of(opening.text) or intent.asks_for_work(opening.text):
        return _asked(opening)
    # A pasted log is as good as a chore. "Carry on" and "hello" leave the goal to another session.
    is_log = not intent.gist(opening.text, _CHARACTERS)
    return _asked(opening)._replace(is_chore=True) if is_log or intent.is_chore(opening.text) else None


def _changes_the_subject(previous: Turn, request: Event) -> bool:
    """After a question whose answer left nothing to take up, even a short request in any language is about itself."""
    asked, answer = previous.request.text, previous.reply.text if previous.reply else ""
    if not (follow_ups.inquires(asked) or asked.endswith(("?", "？"))) or follow_ups.points_back(request.text):
        return False
    if previous.worked or intent.asks_for_work(asked):
        return False
    if not answer or questions.closing(answer) or defects.diagnosed(answer, _FINDING_CHARACTERS):
        return False
    return prose.length_in_words(intent.gist(request.text, _CHARACTERS)) >= _SHORTEST_SUBJECT


def _is_an_aside(turns: list[Turn], thread: _Thread) -> bool:
    """A few words in the docs, arising from a long talk, are not what that talk was for."""
    return thread.start >= _MOST_ASIDES and follow_ups.leans_back(turns[thread.start].request.text)


def _ends_a_design(before: list[Turn]) -> bool:
    """Whether the agent has only asked and been answered since an opening that named the work."""
    if any(turn.edited for turn in before) or not _names_work(before[0], is_opening=True):
        return False
    asking = [turn for turn in before if turn.reply and questions.closing(turn.reply.text)]
    return len(asking) > max(_MOST_ASIDES, len(before) // 2)


def _accepted(turns: list[Turn], position: int) -> Purpose | None:
    """The offer of work that the request at `position` took up, or the request that the offer answered."""
    for earlier in reversed(range(max(0, position - 1 - _MOST_ASIDES), position)):
        turn = turns[earlier]
        question = questions.closing(turn.reply.text) if turn.reply else None
        if turn.reply and question and question.invites_work:
            if _names_work(turn, is_opening=earlier == 0):
                return _asked(turn.request)
            finding = None if question.lead else defects.diagnosed(turn.reply.text, _FINDING_CHARACTERS)
            proposal = question._replace(lead=finding) if finding and not question.options else question
            return Purpose(turn.reply, proposal.text, led_to_edits=True, go_ahead=turns[position].request)
        if turn.edited:
            break
    return None


def _names_work(turn: Turn, is_opening: bool) -> bool:
    """The person's words are the better goal if they do. A question on the way to the work does not."""
    asked = turn.request.text
    if follow_ups.inquires(asked):
        return False
    return bool(intent.of(asked, is_follow_up=not is_opening)) or (is_opening and intent.is_chore(asked))


def _asked(request: Event) -> Purpose:
    words = intent.without_command(request.text) or request.text
    said = session_summary.asked(request._replace(text=words), _CHARACTERS)
    return Purpose(request, said, led_to_edits=True, is_chore=intent.is_chore(request.text))
