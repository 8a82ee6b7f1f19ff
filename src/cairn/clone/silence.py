"""When nothing may be recorded: while the clone is paused, and in a session that is switched off.

Each fact is a file that holds nothing that was said, and only the mark of a turn is ever removed. Transcripts and
memory outlive the clone, so there is a copy in the user data directory, and a file counts in either place. Hooks import
this, so it stays light.
"""

import os

from cairn.base import machine
from cairn.clone import spool

OFF = "CAIRN_OFF"
# The hosts' `session_variable`s. A git hook has no time to import the hosts.
SESSION_VARIABLES = (
    *("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "CAIRN_OPENCODE_SESSION"),
    *("COPILOT_AGENT_SESSION_ID", "CURSOR_CONVERSATION_ID"),
)
PAUSES, SESSIONS, COMMITS, OFF_TURNS = "pauses", "sessions", "commits", "off-turns"  # the folders
BEGAN, ENDED = ".began", ".ended"
_NAME_BYTES = 200


def is_off_by_variable() -> bool:
    return os.environ.get(OFF, "").strip().lower() not in ("", "0", "false", "no")


def calling_sessions() -> list[str]:
    """Those in whose shell this runs. One agent may have started another."""
    return [session for name in SESSION_VARIABLES if (session := os.environ.get(name))]


def began_at(pause: str) -> int:
    moment, _, _ = pause.partition("-")
    return int(moment) if moment.isdecimal() else 0


def lasting_place(common_dir: str) -> str:
    """Named after the path without hashlib, which is slow to import."""
    name = os.fsencode(common_dir.removesuffix("/.git")).replace(b"%", b"%%").replace(b"/", b"%-")
    return os.path.join(_lasting_places(), name[-_NAME_BYTES:].decode(errors="ignore"))


def _lasting_places() -> str:
    return os.path.join(machine.data_dir(), "unrecorded")


class Silence:
    """Each question looks at the files anew."""

    def __init__(self, state_dir: str | os.PathLike[str]) -> None:
        self.state_dir = os.fspath(state_dir)
        self._own = os.path.join(self.state_dir, "unrecorded")
        self._lasting = lasting_place(os.path.dirname(self.state_dir))
        self._places: tuple[str, ...] = (self._own, self._lasting)

    def of_other_clones(self) -> "list[Silence]":
        """The user's, present or gone. A transcript can be read in any of them."""
        root = _lasting_places()
        try:
            places = [os.path.join(root, name) for name in os.listdir(root)]
        except OSError:
            return []
        return [_OtherClone(place) for place in places if place != self._lasting]

    def pauses(self) -> list[str]:
        """The names of all that there have been."""
        return sorted(name.removesuffix(BEGAN) for name in self.names(PAUSES) if name.endswith(BEGAN))

    def open_pauses(self) -> list[str]:
        """More than one only after a race, or if the clone was moved to where another was paused."""
        return [pause for pause in self.pauses() if not self.copies(PAUSES, pause + ENDED)]

    def is_paused(self) -> bool:
        return bool(self.open_pauses())

    def is_off(self, session: str) -> bool:
        if not session:
            return False
        name = spool.file_name("off", session)
        return any(clone.copies(SESSIONS, name) for clone in (self, *self.of_other_clones()))

    def is_caller_off(self) -> bool:
        return is_off_by_variable() or any(map(self.is_off, calling_sessions()))

    def applies(self) -> bool:
        """Whether this process may record nothing of what its caller says or does."""
        return self.is_paused() or self.is_caller_off()

    def switch_off(self, session: str, transcript: str = "") -> None:
        """For good. The transcript tells which records a fork has copied."""
        name = spool.file_name("off", session)
        content = os.fsencode(transcript)
        if not self.copies(SESSIONS, name) or (content and content not in self.contents(SESSIONS, name)):
            self.add(SESSIONS, name, content)

    def transcripts_of_off_sessions(self) -> set[str]:
        names = [name for name in self.names(SESSIONS) if name.startswith("off-")]
        return {os.fsdecode(path) for name in names for path in self.contents(SESSIONS, name) if path}

    def note_touched(self, session: str) -> None:
        """Something of it was left out, which it may retell later."""
        if not self.is_touched(session):
            self.add(SESSIONS, spool.file_name("touched", session))

    def is_touched(self, session: str) -> bool:
        return bool(self.copies(SESSIONS, spool.file_name("touched", session)))

    def leave_out_commit(self, commit: str) -> None:
        self.add(COMMITS, commit)

    def leaves_out_commit(self, commit: str) -> bool:
        return bool(self.copies(COMMITS, commit))

    def names(self, folder: str) -> set[str]:
        found: set[str] = set()
        for place in self._places:
            try:
                found.update(os.listdir(os.path.join(place, folder)))
            except OSError:
                continue
        return {name for name in found if not name.endswith(".tmp")}

    def copies(self, folder: str, name: str) -> list[str]:
        paths = (os.path.join(place, folder, name) for place in self._places)
        return [path for path in paths if os.path.exists(path)]

    def contents(self, folder: str, name: str) -> list[bytes]:
        found = []
        for path in self.copies(folder, name):
            with open(path, "rb") as file:
                found.append(file.read())
        return found

    def add(self, folder: str, name: str, content: bytes = b"") -> None:
        """One copy is enough. A clone that does not use cairn gets one only if there can be no other."""
        try:
            _write(os.path.join(self._lasting, folder, name), content)
        except OSError:
            _write(os.path.join(self._own, folder, name), content)
            return
        try:
            if os.path.isdir(self.state_dir):
                _write(os.path.join(self._own, folder, name), content)
        except OSError:
            pass  # .git is read-only

    def remove(self, folder: str, name: str) -> None:
        for path in self.copies(folder, name):
            try:
                os.unlink(path)
            except OSError:
                continue  # gone already, or read-only: a mark that stays only holds back more

    def mend_copies(self) -> None:
        """The clone may have been moved, or have started to use cairn since."""
        for folder in (PAUSES, SESSIONS, COMMITS):
            for name in self.names(folder):
                if len(self.copies(folder, name)) == 1:
                    self.add(folder, name, self.contents(folder, name)[0])


class _OtherClone(Silence):
    """Only the lasting copy is known."""

    def __init__(self, place: str) -> None:
        self.state_dir = ""
        self._own = self._lasting = place
        self._places = (place,)


def _write(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    with open(draft, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)
