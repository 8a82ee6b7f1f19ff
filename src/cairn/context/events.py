"""An event: one immutable line of the log. docs/format.md specifies it."""

import hashlib
import json
import math
import operator
import os
import re
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from cairn.base import clock, ids, json_lines, limits, masking, records, text
from cairn.base.records import Record, is_oid
from cairn.context import kinds, payloads

_EMPTY: Mapping[str, Any] = MappingProxyType({})
_ID = re.compile(r"[0-9a-f]{32}")
_NAMES = ("author", "agent", "session", "branch", "head", "key")
_FLAGS = ("captured", "private", "abridged")
_KNOWN = frozenset(("id", "kind", "time", "text", "why", *_NAMES, *_FLAGS, "files", "replaces", "data", "received"))
# A line has these after its text, if they are set.
_OPTIONAL = ("why", *_NAMES, *_FLAGS)
_optional_values = operator.attrgetter(*_OPTIONAL)
_MARKS = frozenset(payloads.Marks._fields)
_UNMARKED = payloads.Marks()
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(f"{number[:20]} is not a number that JSON can hold")
    return value


_DECODER = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


class Event(NamedTuple):
    id: str
    kind: str
    time: int
    text: str = ""
    why: str | None = None
    author: str | None = None
    agent: str | None = None
    session: str | None = None
    branch: str | None = None
    head: str | None = None
    key: str | None = None
    captured: bool = False
    private: bool = False
    abridged: bool = False
    files: Mapping[str, str | None] = _EMPTY
    replaces: tuple[str, ...] = ()
    data: Mapping[str, Any] = _EMPTY
    received: int | None = None
    unknown: Mapping[str, Any] = _EMPTY

    @property
    def short_id(self) -> str:
        return ids.short(self.id)

    @property
    def rank(self) -> int:
        """Of two forms of one event, the fuller wins."""
        if self.kind == "stub":
            return 0
        return 1 if self.abridged else 2

    @property
    def commit(self) -> str | None:
        """The code commit that an event of git's is about."""
        return self.key if self.kind in kinds.GIT and is_oid(self.key) else None

    @property
    def grade(self) -> str | None:
        """Of a finding: quoted or candidate."""
        is_found = self.captured and self.kind in kinds.KNOWLEDGE
        grade = self.payload(payloads.Finding).grade if is_found else None
        return grade if grade in ("quoted", "candidate") else None

    @property
    def within(self) -> str | None:
        """How a request was made inside a turn: typed, answer, refusal or plan. None for one that opens a turn."""
        return self.key if self.kind == "request" else None

    @property
    def attachments(self) -> Mapping[str, str]:
        """Names with their blob ids."""
        return self.payload(payloads.Evidence).attachments

    @property
    def marks(self) -> payloads.Marks:
        is_marked = not _MARKS.isdisjoint(self.data)  # few are, and every event is asked
        return self.payload(payloads.Marks) if is_marked else _UNMARKED

    @property
    def edit_of(self) -> tuple[str, ...]:
        """The forms that an edit goes on from. A copy of it, as a restore makes, goes on from none."""
        earlier = tuple(self.marks.edit_of) if "edit_of" in self.data else ()
        return earlier if self.replaces and self.replaces[0] in earlier else ()

    @property
    def status(self) -> str | None:
        return self.payload(payloads.TaskState).status

    @property
    def assignee(self) -> str | None:
        return self.payload(payloads.Assignment).to if self.data and self.kind in kinds.TASKS else None

    @property
    def pull_request(self) -> int:
        """The number of the one that an action opened, or 0."""
        return self.payload(payloads.Action).pull_request if "pull_request" in self.data else 0

    @property
    def addressee(self) -> str | None:
        """Of a message or a task."""
        return self.key if self.kind == "message" else self.assignee

    def snapshot_id(self, agent: str) -> str | None:
        """Of a `commit` event: that agent's memory at the commit."""
        named = self.data.get(payloads.snapshot_key(agent))
        return named if isinstance(named, str) else None

    def payload(self, payload_type: type[Record]) -> Record:
        """`data` may come from anyone, so it is read only through this."""
        return records.load(payload_type, self.data)

    def with_payload(self, payload: tuple[Any, ...], with_defaults: bool = False) -> "Event":
        """With the payload's fields added to `data`."""
        return self._replace(data={**self.data, **records.dump(payload, with_defaults)})

    def without(self, *fields: str) -> "Event":
        return self._replace(data={name: value for name, value in self.data.items() if name not in fields})

    def is_among(self, ids: frozenset[str] | set[str]) -> bool:
        """Whether it is one of those events, or repeats the text of one."""
        marks = self.marks
        return self.id in ids or marks.copy in ids or not ids.isdisjoint(marks.quoted)

    def stub(self) -> "Event":
        """What is left of an event that may not be shown: it keeps what it replaced replaced."""
        # A private stub that is not captured stands for a private note, and keeps the turn of its time from the team.
        was_proposal = self.captured and self.kind in ("proposal", "stub")
        return Event(self.id, "stub", self.time, replaces=self.replaces, private=self.private, captured=was_proposal)


def by_time(event: Event) -> tuple[int, str]:
    """A sort key that gives the same order in every clone."""
    return event.time, event.id


def random_id() -> str:
    return os.urandom(16).hex()


def derived_id(source: str, record: str, kind: str) -> str:
    """The same in every clone, so that reading a source twice adds nothing."""
    return hashlib.sha256(f"{source}\0{record}\0{kind}".encode(errors="replace")).hexdigest()[:32]


def is_id(value: object) -> bool:
    return isinstance(value, str) and bool(_ID.fullmatch(value))


def to_record(event: Event) -> dict[str, Any]:
    record: dict[str, Any] = {"id": event.id, "kind": event.kind, "time": clock.rfc3339(event.time), "text": event.text}
    for name, value in zip(_OPTIONAL, _optional_values(event), strict=True):
        if value:
            record[name] = value
    if event.files:
        record["files"] = dict(event.files)
    if event.replaces:
        record["replaces"] = list(event.replaces)
    if event.data:
        record["data"] = dict(event.data)
    if event.received:
        record["received"] = clock.rfc3339(event.received)
    if event.unknown:
        record.update(event.unknown)
    return record


def to_line(event: Event) -> bytes:
    return _encode(to_record(event)).encode(errors="replace")


def from_record(record: object) -> Event:
    """Raises ValueError, naming the field that is wrong. Each line of a log comes here, so a field is read once."""
    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object")
    get: Callable[[str], Any] = record.get
    identity, kind, time = get("id"), get("kind"), get("time")
    if not is_id(identity):
        raise ValueError("`id` is not 32 hex digits")
    if not isinstance(kind, str) or not 0 < len(kind) < 64:
        raise ValueError("`kind` is missing or is not text")
    if not isinstance(time, str) or not 0 < len(time) < 64:
        raise ValueError("`time` is missing or is not text")

    body, received, why = get("text"), get("received"), get("why")
    if body is not None and not isinstance(body, str):
        raise ValueError("`text` is not text")
    if received is not None and not isinstance(received, str):
        raise ValueError("`received` is not text")
    if why is not None and not isinstance(why, str):
        raise ValueError("`why` is not text")

    names = get("author"), get("agent"), get("session"), get("branch"), get("head"), get("key")
    for name in names:  # these may reach a command line, which cannot hold a NUL
        if name is not None and (not isinstance(name, str) or "\0" in name):
            raise ValueError(f"`{_NAMES[names.index(name)]}` is not text")
    author, agent, session, branch, head, key = names

    files, replaces, data = get("files"), get("replaces"), get("data")
    if files and not _are_files(files):
        raise ValueError("`files` does not map paths to blob ids")
    if replaces and not (isinstance(replaces, list) and all(map(is_id, replaces))):
        raise ValueError("`replaces` is not a list of ids")
    if data and not isinstance(data, dict):
        raise ValueError("`data` is not an object")
    if head is not None and not is_oid(head):
        raise ValueError("`head` is not a commit id")

    return Event(  # by position, which takes half as long as by name
        identity,
        kind,
        clock.parse(time),
        body or "",
        why,
        author,
        agent,
        session,
        branch,
        head,
        key,
        bool(get("captured")),
        bool(get("private")),
        bool(get("abridged")),
        files or _EMPTY,
        tuple(replaces) if replaces else (),
        data or _EMPTY,
        clock.parse(received) if received else None,
        _EMPTY if _KNOWN.issuperset(record) else {name: record[name] for name in record if name not in _KNOWN},
    )


def _are_files(files: object) -> bool:
    if not isinstance(files, dict):
        return False
    for blob in files.values():  # noqa: SIM110 (a generator takes three times as long)
        if blob is not None and not is_oid(blob):
            return False
    return True


def parse_json(line: str) -> Any:
    """One line of strict JSON, with no lone surrogates. Raises ValueError."""
    try:
        value = json_lines.value_of(line, _DECODER)
        # One character is found far sooner than several are, or than it is counted.
        may_hold_surrogates = "\\" in line and ("\\ud" in line or "\\uD" in line)
        may_nest = "[" in line or line.rfind("{") > 0
        if may_hold_surrogates or (may_nest and line.count("[") + line.count("{") > 64):
            value = _map_text(value, text.well_formed)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return value


def from_line(line: bytes) -> Event:
    """Raises ValueError."""
    if len(line) > limits.EVENT_BYTES:
        raise ValueError("it is over the limit of 1 MiB for an event")
    return from_record(parse_json(line.decode()))


def cleaned(event: Event) -> Event:
    """The event with secrets masked and private spans cut, wherever it holds text."""
    body = masking.clean(event.text)
    if body == event.text and not (event.data or event.unknown) and event.why is None and event.key is None:
        return event
    return event._replace(
        text=body,
        why=masking.clean(event.why) if event.why else None,
        key=masking.clean(event.key) if event.key else None,
        data=cleaned_value(dict(event.data)) if event.data else _EMPTY,
        unknown=cleaned_value(dict(event.unknown)) if event.unknown else _EMPTY,
    )


def cleaned_value(value: Any) -> Any:
    return _map_text(value, masking.clean)


def _map_text(value: Any, change: Callable[[str], str], depth: int = 0) -> Any:
    if depth > limits.TREE_DEPTH:
        raise ValueError("it is nested too deeply")
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_map_text(entry, change, depth + 1) for entry in value]
    if isinstance(value, dict):
        return {text.well_formed(key): _map_text(entry, change, depth + 1) for key, entry in value.items()}
    return value
