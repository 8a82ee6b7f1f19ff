"""The cue of a session, and that of a piece of knowledge."""

from collections import Counter
from collections.abc import Iterable, Sequence

from cairn.base import text
from cairn.briefing import purpose, session_summary
from cairn.briefing.item import Item, with_fate
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.index import cue_store, cue_words, cues, knowledge_words
from cairn.context.index.cue_store import Cue, Outdated
from cairn.context.index.findings import Wanted
from cairn.context.sessions import Session
from cairn.knowledge import standing
from cairn.knowledge.attempts import Attempts
from cairn.workspace import Workspace

_FINDINGS_OF_SESSIONS = 2000
_MOST_SAID = 200
_MOST_WORDS = 500
_MOST_FILES = 200
_SUMMARY_CHARACTERS = 200
# In a session: what was asked for and which files changed say more than the agent's account.
_ASKED_WEIGHT = 2
_PATH_WEIGHT = 3
# As in BM25: a word's strength levels off as it is repeated, and more slowly in a session that says much.
_SATURATION = 2
_USUAL_LENGTH = 1000


def renew(workspace: Workspace, due: Sequence[Outdated]) -> None:
    attempts = Attempts(workspace.log)
    cue_store.renew(workspace.log.index, [(each, *_made_anew(workspace, attempts, each)) for each in due])


def _made_anew(workspace: Workspace, attempts: Attempts, due: Outdated) -> tuple[Sequence[str], Sequence[Cue]]:
    """The names of the cues that go, and the cues that come."""
    log = workspace.log
    if due.sort == cues.SESSION:
        cue = _of_session(Session(log, due.name), attempts, workspace.default_branch.name)
        return [due.name], [cue] if cue else []
    if due.sort == cues.NOTE:
        return [due.name], [_of_knowledge(note, attempts) for note in log.get([due.name]).values() if log.is_live(note)]
    wanted = Wanted(standing.recent_commits(workspace), of_sessions=_FINDINGS_OF_SESSIONS)
    found = {finding.id: finding for finding in standing.found(workspace, wanted)}
    cued = cue_store.items_of_findings(log.index)
    changed = [finding for finding in found.values() if _offer(finding, attempts) != cued.get(finding.id)]
    return [name for name in cued if name not in found], [
        _of_knowledge(finding, attempts) for finding in reversed(changed)
    ]


def _of_knowledge(event: Event, attempts: Attempts) -> Cue:
    return Cue(event.id, event.time, _offer(event, attempts), *knowledge_words.of(event))


def _offer(event: Event, attempts: Attempts) -> dict[str, object]:
    return with_fate(Item.of(event), event, attempts).to_json()


def _of_session(session: Session, attempts: Attempts, default_branch: str | None) -> Cue | None:
    last = session.last_activity
    asked = session.select(session.words()._replace(kinds=("request", "plan", "task")), _MOST_SAID)
    if last is None or not (asked or session.files) or session.is_helper:
        return None
    item = with_fate(_item(session), last, attempts)
    files = session.files[:_MOST_FILES]
    branches = {event.branch for event in (*asked, *session.acts, last) if event.branch}
    own_branches = branches - {default_branch, "main", "master", "HEAD"}
    of_paths = cue_words.of(" ".join(files))
    counts = cue_words.of(_told(session))
    for words, weight in ((cue_words.of(_joined(asked)), _ASKED_WEIGHT), (of_paths, _PATH_WEIGHT)):
        counts.update({word: count * weight for word, count in words.items()})
    subject = cue_words.of(" ".join([item.text, *_intents(asked), *own_branches]))
    counts.update(subject)
    strengths = _saturated(counts, always=subject)
    strengths |= {word: 1 for path in files for word in cue_words.of_file(path)}
    strengths |= {cue_words.BRANCH + branch: 1 for branch in own_branches}
    identifiers = (word for word in strengths if word.startswith(cue_words.IDENTIFIER))
    return Cue(session.id, last.time, item.to_json(), strengths, {*subject, *of_paths, *identifiers}, len(files))


def _item(session: Session) -> Item:
    summary = session_summary.summarize(session)
    goal = purpose.of(session.turns, lambda turn: True)
    return Item(
        session.id,
        "session",
        goal.text if goal else summary.intent or summary.request,
        why=text.clip(summary.summary, _SUMMARY_CHARACTERS) or None,
        time=summary.time,
        author=summary.author,
        session=session.id,
        branch=summary.branch,
        files=summary.files,
    )


def _told(session: Session) -> str:
    """The agent's replies, and the errors that it met."""
    replies = session.select(session.query("reply", "report", "end"), _MOST_SAID)
    runs = [run.payload(payloads.TestRun) for run in session.select(session.query("test"), _MOST_SAID)]
    errors = [act.payload(payloads.Action).output for act in session.acts if act.data]
    errors += [line for run in runs for line in (run.output, *run.failed)]
    return "\n".join([_joined(replies), *list(dict.fromkeys(filter(None, errors)))[:_MOST_SAID]])


def _intents(asked: Iterable[Event]) -> list[str]:
    return [event.payload(payloads.Intent).intent for event in asked if event.data]


def _joined(events: Iterable[Event]) -> str:
    return "\n".join(dict.fromkeys(event.text for event in events))


def _saturated(counts: Counter[str], always: Iterable[str]) -> dict[str, float]:
    half_way = _SATURATION * (1 + counts.total() / _USUAL_LENGTH) / 2
    kept = [*(word for word, _ in counts.most_common(_MOST_WORDS)), *always]
    return {word: counts[word] / (counts[word] + half_way) for word in kept}
