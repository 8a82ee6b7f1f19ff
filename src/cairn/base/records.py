"""Typed records, read from JSON that anyone may have written and any crash may have damaged.

A record is a NamedTuple. A field whose value has the wrong shape reads as its default, and such an entry of a list or a
dictionary is left out, so one bad value costs nothing else. A list reads as a tuple. Validation libraries refuse the
whole record instead, and importing one would slow every session's start.
"""

import functools
import re
import types
import typing
from collections.abc import Callable, Hashable, Mapping
from typing import Annotated, Any, Literal, TypeVar

Stored = tuple[Any, ...] | dict[str, Any]
Record = TypeVar("Record", bound=Stored)
_Reader = Callable[[Any], Any]
_WRONG = object()
_OID = re.compile(r"[0-9a-f]{40}")


def is_oid(value: object) -> typing.TypeGuard[str]:
    return isinstance(value, str) and _OID.fullmatch(value) is not None


# `Annotated` adds a test that a value has to pass.
Oid = Annotated[str, is_oid]


def load(shape: type[Record], stored: object) -> Record:
    """Each of the shape's own fields must have a default. In a nested record, a field without one is required."""
    read = _reader(typing.cast("Hashable", shape))
    record = read(stored)
    return typing.cast("Record", read({}) if record is _WRONG else record)


def dump(record: Stored, with_defaults: bool = False) -> dict[str, Any]:
    """A field named like `from_` is stored as `from`."""
    if isinstance(record, dict):
        return {key: _dumped(entry, with_defaults) for key, entry in record.items()}
    defaults = {} if with_defaults else record._field_defaults  # type: ignore[attr-defined]
    stored = {}
    for name, value in zip(record._fields, record, strict=True):  # type: ignore[attr-defined]
        default = defaults.get(name, _WRONG)
        is_default = value == default or (default == () and value == [])
        if not is_default:
            stored[name.removesuffix("_")] = _dumped(value, with_defaults)
    return stored


def _dumped(value: object, with_defaults: bool) -> Any:
    if isinstance(value, str | int) or value is None:
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dump(value, with_defaults)
    if isinstance(value, tuple | list):
        return [_dumped(entry, with_defaults) for entry in value]
    if isinstance(value, Mapping):
        return {key: _dumped(entry, with_defaults) for key, entry in value.items()}
    return value


@functools.cache
def _reader(shape: Any) -> _Reader:
    """A function that returns a stored value in that shape, or `_WRONG`."""
    origin, arguments = typing.get_origin(shape), typing.get_args(shape)
    if shape in (Any, object):
        return lambda value: value
    if origin is Annotated:
        return _tested(_reader(arguments[0]), arguments[1])
    if origin is Literal:
        return lambda value: value if value in arguments else _WRONG
    if origin in (typing.Union, types.UnionType):
        return _either([_reader(argument) for argument in arguments])
    if origin is not None and issubclass(origin, Mapping):
        return _mapping_of(_reader(arguments[1]))
    if origin is not None:
        return _sequence_of(_reader(arguments[0]))
    if hasattr(shape, "_fields"):
        return _record_of(shape)
    accepted = (int, float) if shape is float else (shape,)
    return lambda value: value if type(value) in accepted else _WRONG


def _tested(read: _Reader, test: Callable[[Any], bool]) -> _Reader:
    def read_tested(stored: Any) -> Any:
        value = read(stored)
        return value if value is not _WRONG and test(value) else _WRONG

    return read_tested


def _either(readers: list[_Reader]) -> _Reader:
    def read_either(stored: Any) -> Any:
        for read in readers:
            if (value := read(stored)) is not _WRONG:
                return value
        return _WRONG

    return read_either


def _sequence_of(read: _Reader) -> _Reader:
    def read_sequence(stored: Any) -> Any:
        if not isinstance(stored, list | tuple):
            return _WRONG
        return tuple(value for value in map(read, stored) if value is not _WRONG)

    return read_sequence


def _mapping_of(read: _Reader) -> _Reader:
    def read_mapping(stored: Any) -> Any:
        if not isinstance(stored, Mapping):
            return _WRONG
        values = {key: read(entry) for key, entry in stored.items()}
        return {key: value for key, value in values.items() if value is not _WRONG}

    return read_mapping


def _record_of(record_type: Any) -> _Reader:
    shapes = record_type.__annotations__
    fields = {name.removesuffix("_"): (name, _reader(shape)) for name, shape in shapes.items()}
    required = shapes.keys() - record_type._field_defaults.keys()

    def read_record(stored: Any) -> Any:
        if not isinstance(stored, dict | Mapping):
            return _WRONG
        values = {}
        for key in stored.keys() & fields.keys():
            name, read = fields[key]
            if (value := read(stored[key])) is not _WRONG:
                values[name] = value
        return record_type(**values) if required <= values.keys() else _WRONG

    return read_record
