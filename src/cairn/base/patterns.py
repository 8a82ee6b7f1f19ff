"""Regular expressions that are compiled when first used. Compiling them all would add a fifth to a session's start."""

import re

# The prompt's hook imports this, and has no time to load `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> "Any":
        found = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, found)
        return found


def lazy(source: str, flags: int = 0) -> re.Pattern[str]:
    return _Lazy(source, flags)  # type: ignore[return-value]
