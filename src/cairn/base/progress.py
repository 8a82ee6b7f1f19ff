"""How work that may be long tells how far it has got."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

OnProgress = Callable[[str, int, int], None]  # what is being done, how much of it is, and the total
_Item = TypeVar("_Item")


def unreported(what: str, done: int, total: int) -> None:
    """For work that nobody watches."""


def counted(items: Collection[_Item], what: str, on_progress: OnProgress) -> Iterator[_Item]:
    """The items, with a report before each and after the last."""
    for done, item in enumerate(items):
        on_progress(what, done, len(items))
        yield item
    if items:
        on_progress(what, len(items), len(items))
