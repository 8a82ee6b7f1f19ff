"""What cairn itself keeps in a transcript's context, beside the keys of the host's reader.

These are plain dictionaries and lists, since they change with every record, and are masked and saved as they are.
"""

from typing import Any, NotRequired, TypedDict


class HeldProse(TypedDict):
    """The agent's latest words, until what follows shows whether they are a thought or the reply."""

    id: str
    text: str
    time: int
    setbacks: NotRequired[int | None]
    continues: bool  # the host has said that they are not the reply
    question: str | None  # the one that they end on
    taken: NotRequired[bool]  # recorded as the reply already, because the transcript was at rest


class Turn(TypedDict, total=False):
    """Empty until the first request."""

    id: str
    opened_by: str  # its first id, where words that steered it have given it another
    time: int
    made_up: bool  # a hook gave the reply, and no request was seen
    opens: bool  # its request stated the session's intent
    edited: bool
    hushed: bool  # its reply gets no summary for the team
    prose: HeldProse
    awaited: str  # a reply that a hook gave, which the transcript may still repeat
    replied: bool
    typed: dict[str, list[str]]  # digests: for each message and kind of record, the records that told of it


class LeftOut(TypedDict, total=False):
    """What was said without hooks."""

    turn: bool  # whether the present turn stays out
    tasks: list[str]  # digests of their subjects
    times: list[list[int]]  # each stretch's start and end


Bookkeeping = TypedDict(
    "Bookkeeping",
    {
        "turn": Turn,
        "has_spoken": bool,  # more than a greeting
        "intents": list[str | None],  # the branches for which one has been stated
        "tasks": dict[str, list[str]],  # subject and status, by key
        "top": str,  # the highest directory that the session has been in
        "foreign": bool,  # it was recorded in another clone
        "last time": int,
        "setbacks": int,  # how often the clock was put back
        "repeats": list[int],  # the latest time given to an event, and how often it has come again
        "heard from": int,  # the offset of the mark under which a turn last counted
        "announced": list[Any],  # id, text and time of a request that only a hook has told of
        "unhooked": LeftOut,
        "unrecorded": bool,  # some of that is from a pause or a session that is off, and is never taken in
        "spoken at": int,  # an offset within the latest record that had something to tell
        "withdrawn": list[list[int]],  # the start and end of each turn whose request was forgotten or purged
        "reminded": list[int],  # the times of the turns after which the agent was reminded to write a note
    },
    total=False,
)
