"""OpenCode's stored sessions: in its database, or in the folder of JSON files that came before that."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from cairn.base import limits
from cairn.hosts import fields
from cairn.hosts.contract import Store, UnreadableError
from cairn.hosts.fields import word

Record = dict[str, Any]

_ID = r"[\w-]{1,200}"  # they become parts of paths


class _Reader(Protocol):
    def sessions(self) -> list[Record]: ...
    def session(self, name: str) -> Record | None: ...
    def children(self, name: str) -> list[Record]: ...
    def messages(self, session: str) -> Iterator[Record]: ...
    def parts(self, message: str) -> Iterator[Record]: ...


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def sessions(self) -> list[Record]:
        return self._sessions("*/*.json")

    def session(self, name: str) -> Record | None:
        return next(iter(self._sessions(f"*/{name}.json")), None)

    def children(self, name: str) -> list[Record]:
        projects = [path.parent.name for path in self._path.glob(f"session/*/{name}.json")]
        return [info for each in projects for info in self._sessions(f"{each}/*.json") if info.get("parentID") == name]

    def _sessions(self, pattern: str) -> list[Record]:
        found = []
        for path in sorted((self._path / "session").glob(pattern)):
            try:
                found.append(fields.document(path) | {"id": path.stem})
            except OSError:
                found.append({"id": path.stem})
        return found

    def messages(self, session: str) -> Iterator[Record]:
        return self._files("message", session)

    def parts(self, message: str) -> Iterator[Record]:
        return self._files("part", message)

    def _files(self, kind: str, owner: str) -> Iterator[Record]:
        for path in sorted((self._path / kind / owner).glob("*.json")):
            yield fields.document(path) | {"id": path.stem}


def _opened(place: Path) -> contextlib.AbstractContextManager[_Reader]:
    from cairn.hosts import opencode_database

    return contextlib.nullcontext(_Folder(place)) if place.is_dir() else opencode_database.opened(place)


def places() -> list[Path]:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share").absolute() / "opencode"
    # A build that is not a release has a database named for its channel.
    databases = [data / (os.environ.get("OPENCODE_DB") or "opencode.db"), *sorted(data.glob("opencode*.db"))]
    found = [path for path in dict.fromkeys(databases) if os.path.isfile(path)]
    return [*found, data / "storage"] if os.path.isdir(data / "storage" / "session") else found


def sessions(place: Path) -> dict[str, str]:
    with _opened(place) as reader:
        tops = [info for info in reader.sessions() if not info.get("parentID")]
    return {info["id"]: word(info.get("directory")) for info in tops if re.fullmatch(_ID, word(info["id"]))}


def changed_ns(place: Path, session: str) -> int:
    signs = (place, f"{place}-wal", place / "message" / session)
    return max((os.stat(path).st_mtime_ns for path in signs if os.path.exists(path)), default=0)


def records(place: Path, session: str) -> Iterator[Record]:
    from cairn.hosts import opencode_messages

    room = limits.STORED_SESSION_CHARACTERS
    family = []
    with _opened(place) as reader:
        top = reader.session(session)
        waiting = [top] if top else []
        seen = {session}
        while waiting:
            info = waiting.pop(0)
            messages = []
            for each in reader.messages(info["id"]):
                messages.append(opencode_messages.message(each, reader.parts(each["id"])))
                room -= len(repr(messages[-1]))
                if room < 0:
                    raise UnreadableError(place, "too large to read", "the other sessions were read")
            family.append(opencode_messages.Session(info, messages))
            children = [child for child in reader.children(info["id"]) if child["id"] not in seen]
            seen.update(child["id"] for child in children)
            waiting += children
    return opencode_messages.records(family[0], family[1:]) if family else iter(())


def of_export(export: Record) -> Iterator[Record] | None:
    from cairn.hosts import opencode_messages

    return opencode_messages.of_export(export)


STORE = Store(places, sessions, changed_ns, records)
