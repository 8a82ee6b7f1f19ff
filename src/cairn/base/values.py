"""Results as JSON. A result is a NamedTuple of immutable parts, with a `to_json()`."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from cairn.base import clock

_Entry = TypeVar("_Entry")
_Key = TypeVar("_Key")


class Listing(tuple[_Entry, ...]):
    """A tuple of results."""

    __slots__ = ()

    def to_json(self) -> list[Any]:
        return [as_json(entry) for entry in self]


class _Frozen(Mapping[_Key, _Entry]):
    """As `MappingProxyType`, which cannot be pickled."""

    def __init__(self, mapping: Mapping[_Key, _Entry]) -> None:
        self._entries = dict(mapping)

    def __getitem__(self, key: _Key) -> _Entry:
        return self._entries[key]

    def __iter__(self) -> Iterator[_Key]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(self._entries)


def frozen(mapping: Mapping[_Key, _Entry]) -> Mapping[_Key, _Entry]:
    return _Frozen(mapping)


def fields_as_json(result: Any, without: Collection[str] = ()) -> dict[str, Any]:
    return {name: as_json(value) for name, value in zip(result._fields, result, strict=True) if name not in without}


def as_json(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, datetime):
        return clock.rfc3339(value)
    if hasattr(value, "to_json"):
        return value.to_json()
    if hasattr(value, "_fields"):
        return fields_as_json(value)
    if isinstance(value, Mapping):
        return {key: as_json(entry) for key, entry in value.items()}
    if isinstance(value, Path):
        return str(value)
    return [as_json(entry) for entry in value]
