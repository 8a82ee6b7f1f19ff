"""Take a long stream a few items at a time, as `itertools.batched` does from Python 3.12 on."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def pages(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    stream = iter(items)
    while page := list(itertools.islice(stream, size)):
        yield page
