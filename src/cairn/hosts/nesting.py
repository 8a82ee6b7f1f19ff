"""Which of several hosts is the nearest to this process. One that another started passes on the other's variables."""

import os
from collections.abc import Iterator, Mapping

_MOST_ANCESTORS = 64


def innermost(variables: Mapping[str, list[str]]) -> str:
    """Going up through the ancestors, its variables are the first to differ. Failing that, it is the first given."""
    for inherited in _ancestors_environments():
        for host, names in variables.items():
            if any(os.fsencode(f"{name}={os.environ[name]}") not in inherited for name in names if name in os.environ):
                return host
    return next(iter(variables))


def _ancestors_environments() -> Iterator[list[bytes]]:
    """As far as `/proc` shows them."""
    pid = os.getppid()
    for _ in range(_MOST_ANCESTORS):
        try:
            with open(f"/proc/{pid}/environ", "rb") as environment, open(f"/proc/{pid}/stat", "rb") as status:
                inherited = environment.read().split(b"\0")
                pid = int(status.read().rpartition(b")")[2].split()[1])
        except (OSError, ValueError, IndexError):
            return
        yield inherited
