from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import pytest

from cairn.base import records
from cairn.base.records import Oid

OID = "a" * 40


class Mark(NamedTuple):
    offset: int
    note: str = ""


class State(NamedTuple):
    from_: str = ""
    count: int = 0
    seconds: float = 0
    tip: Oid | None = None
    mode: Literal["fast", "slow"] = "fast"
    names: Sequence[str] = ()
    marks: Mapping[str, Mark] = {}


def test_a_record_comes_back_as_it_was_stored():
    state = State("a", 1, 0.5, OID, "slow", ("x",), {"m": Mark(3)})
    stored = records.dump(state)
    assert (stored["from"], stored["names"], stored["marks"]) == ("a", ["x"], {"m": {"offset": 3}})
    assert records.load(State, stored) == state


def test_defaults_are_stored_only_on_request():
    assert records.dump(State(names=[])) == {}
    assert records.dump(Mark(1), with_defaults=True) == {"offset": 1, "note": ""}


@pytest.mark.parametrize(
    "damage", [{"from": 1}, {"seconds": True}, {"tip": "HEAD"}, {"mode": []}, {"names": "x"}, {"marks": []}, {"new": 1}]
)
def test_one_bad_field_costs_no_other(damage):
    assert records.load(State, {"count": 2} | damage) == State(count=2)


def test_bad_entries_are_left_out():
    stored = {"names": ["a", 1, None], "marks": {"good": {"offset": 1}, "bad": {"note": "no offset"}, "worse": 3}}
    assert records.load(State, stored) == State(names=("a",), marks={"good": Mark(1)})
    assert records.load(State, ["not", "an", "object"]) == State()
