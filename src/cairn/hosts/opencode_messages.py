"""Turn OpenCode's stored messages into the records that the plugin sends, with the same ids.

So a session gives the same events whether the plugin saw it, or it is read from the store or from an export.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from cairn.base import clock
from cairn.hosts import fields
from cairn.hosts.fields import mapping, mapping_at, mappings, word

Record = dict[str, Any]

# These three are the plugin's.
_CHARACTERS = 20_000
_PLAN_FILE = r"(?m)^(?:\*\*\* \w+ File: )?((?:.*/)?\.opencode/plans/.*\.md)$"
_REFUSED = r"(?s)(?:Error: )?The user rejected permission .*? with the following feedback: (.+)"
_SUBJECTS = ("pattern", "query", "description", "id")
_PERSONS_SHELL = "The following tool was executed by the user"
_BETWEEN_STEPS_MS = 500
_LAST_DATE_MS = 253_402_300_799_000


class Message(NamedTuple):
    """Without file contents and whole outputs, so that a long session fits in memory."""

    id: str
    is_users: bool
    created: int  # in milliseconds, as are all times here
    completed: int
    has_failed: bool
    goes_on: bool  # it called tools, so another step follows
    is_summary: bool
    typed: str
    is_persons_shell: bool
    is_automatic_compaction: bool
    records: list[tuple[int, Record]]


class Session(NamedTuple):
    info: Record
    messages: list[Message]


def message(info: Record, parts: Iterable[Record]) -> Message:
    created, completed = _time(info, "created"), _time(info, "completed")
    is_users = info.get("role") == "user"
    typed, synthetic = [], []
    records = []
    has_calls = is_automatic_compaction = False
    for part in parts:
        kind = part.get("type")
        if kind == "compaction":
            is_automatic_compaction = bool(part.get("auto"))
        elif kind == "text" and part.get("synthetic"):
            synthetic.append(word(part.get("text"))[:_CHARACTERS])
        elif kind == "text" and is_users:
            typed.append(word(part.get("text")))
        elif kind == "text" and (ended := _time(part, "end") or completed):
            said = word(part.get("text"))[:_CHARACTERS]
            records.append((ended, {"opencode": "text", "id": word(part.get("id")), "text": said}))
        elif kind == "tool":
            has_calls = True
            if call := _call(part):
                records.append((_time(mapping(part.get("state")), "end") or completed or created, call))
    return Message(
        id=word(info.get("id")),
        is_users=is_users,
        created=created,
        completed=completed,
        has_failed=bool(info.get("error")),
        goes_on=has_calls or info.get("finish") == "tool-calls",
        is_summary=info.get("summary") is True,
        typed="\n".join(typed),
        is_persons_shell=_PERSONS_SHELL in synthetic,
        is_automatic_compaction=is_automatic_compaction,
        records=records,
    )


def _time(thing: Record, name: str) -> int:
    moment = mapping(thing.get("time")).get(name)
    if isinstance(moment, str) and re.fullmatch("[0-9]{1,15}", moment):
        moment = int(moment)
    return int(moment) if isinstance(moment, int | float) and 0 < moment < _LAST_DATE_MS else 0


def _call(part: Record) -> Record | None:
    """None for one that is still running, or that failed for no reason of the person's."""
    state, tool = mapping(part.get("state")), word(part.get("tool"))
    given = mapping(state.get("input"))
    call: Record = {"id": word(part.get("callID")), "tool": tool, "subject": _subject(given)}
    if refused := re.match(_REFUSED, word(state.get("error"))):
        return call | {"opencode": "refusal", "text": refused[1][:_CHARACTERS]}
    if state.get("status") != "completed":
        return None
    is_private = fields.is_private_note(tool, given)
    call |= {"opencode": "tool", "todos": given.get("todos"), "private": is_private}
    if tool == "bash":
        call |= {"exit": mapping_at(state, "metadata").get("exit"), "output": word(state.get("output"))[-_CHARACTERS:]}
    elif tool == "question":
        call |= {"questions": given.get("questions"), "answers": mapping_at(state, "metadata").get("answers")}
    elif tool != "read" and re.search(_PLAN_FILE, call["subject"]):
        call["draft"] = [word(given.get(name))[:_CHARACTERS] for name in ("content", "oldString", "newString")]
    return call


def _subject(given: Record) -> str:
    patched = "\n".join(re.findall(r"(?m)^\*\*\* .*", word(given.get("patchText"))))
    choices = (given.get("command"), given.get("filePath"), patched, *map(given.get, _SUBJECTS))
    return next(filter(None, map(word, choices)), "")[:_CHARACTERS]


def of_export(export: Record) -> Iterator[Record] | None:
    """What `opencode export` prints. It holds nothing of the session's subagents."""
    info = mapping(export.get("info"))
    if not word(info.get("id")) or not isinstance(export.get("messages"), list):
        return None
    if info.get("parentID"):  # what may be taken of it depends on its parent's turn
        raise ValueError("the export of a subagent", "export the session that started it")
    if word(info.get("directory")).startswith("[redacted"):  # its placeholders would take the real events' ids
        raise ValueError("a sanitized export", "export it without `--sanitize`; cairn masks secrets itself")
    listed = mappings(export["messages"])
    messages = [message(mapping(each.get("info")), mappings(each.get("parts"))) for each in listed]
    return records(Session(info, messages), [])


def records(session: Session, children: Iterable[Session]) -> Iterator[Record]:
    """In the order in which they were complete, so that a session that goes on only adds to the end."""
    info = session.info
    common = {"session": info["id"], "cwd": word(info.get("directory"))}
    rules = mappings(info.get("permission"))
    is_headless = any((rule.get("permission"), rule.get("action")) == ("question", "deny") for rule in rules)
    yield {"opencode": "session", "id": info["id"], **common, "headless": is_headless}
    # A fork begins with copies of another session's messages, under new ids and with no word of whose they were.
    began = _time(info, "created")
    copied = next((n for n, each in enumerate(session.messages) if each.created >= began), len(session.messages))
    places = _in_order(_of_turns(session.messages[copied:]))
    for child in children:
        places += _in_order(_of_subagent(child.messages))
    plan = ""
    for _, moment, record in sorted(places, key=lambda place: place[0]):
        if copied and (record["opencode"] == "summary" or record.get("tool") == "todowrite"):
            continue  # they may retell what had to stay out of that session
        if draft := record.pop("draft", None):
            content, old, new = draft
            plan = plan.replace(old, new, 1) if old and old in plan else content
        if record.get("tool") == "plan_exit":
            record["plan"] = plan
        yield record | common | {"time": clock.rfc3339((moment or began) * 1000)}


def _in_order(steps: Iterable[list[tuple[int, Record]]]) -> list[tuple[int, int, Record]]:
    """Each record with a time to sort it by, and its own. A request never moves, even if the clock was put back."""
    places = []
    latest = floor = 0
    for step in steps:
        for moment, record in step:
            if record["opencode"] in ("request", "end"):
                floor = max(latest, moment)
            places.append((max(floor, moment), moment, record))
            latest = max(latest, moment)
    return places


def _of_turns(messages: list[Message]) -> Iterator[list[tuple[int, Record]]]:
    answer: Message | None = None  # the agent's latest
    end: list[tuple[int, Record]] = []  # of the turn, unless it goes on after all
    asked = ""
    is_persons_shell = is_compacting = False
    for each in messages:
        if not each.is_users:
            if is_persons_shell:
                continue
            answer = each
            if each.is_summary:
                yield [(moment, record | {"opencode": "summary"}) for moment, record in each.records]
                continue
            yield each.records
            is_compacting = False
            end = [(each.completed, {"opencode": "end", "id": each.id})] if _is_last_word(each) else []
            continue
        is_persons_shell = each.is_persons_shell
        is_repeated = is_compacting and each.typed == asked  # by the host, after a request that did not fit
        is_within_turn = answer is not None and _was_at_work(answer, each.created)
        if not (is_within_turn or is_compacting or each.is_automatic_compaction):
            yield end
            end = []
        is_compacting = each.is_automatic_compaction
        if is_repeated or not each.typed.strip():
            continue
        if is_within_turn:
            yield [(each.created, {"opencode": "typed", "id": each.id, "text": each.typed[:_CHARACTERS]})]
        else:
            yield [*end, (each.created, {"opencode": "request", "id": each.id, "text": each.typed})]
            answer, end, asked = None, [], each.typed
    yield end


def _is_last_word(answer: Message) -> bool:
    return bool(answer.completed) and not answer.has_failed and not answer.goes_on


def _was_at_work(answer: Message, moment: int) -> bool:
    leeway = _BETWEEN_STEPS_MS if answer.goes_on and not answer.has_failed else 0
    return answer.created <= moment < answer.completed + leeway


def _of_subagent(messages: list[Message]) -> Iterator[list[tuple[int, Record]]]:
    for each in messages:
        calls = [(moment, record) for moment, record in each.records if record["opencode"] != "text"]
        yield [(moment, call) for moment, call in calls if call["tool"] != "todowrite"]
        if _is_last_word(each) and not each.is_summary:
            yield [(moment, record | {"opencode": "report"}) for moment, record in each.records[-1:]]
