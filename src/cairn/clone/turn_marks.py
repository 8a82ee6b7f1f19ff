"""What the hooks know of each session's present turn, without asking a clock. They import this, so it stays light."""

import os
import time

from cairn.clone import spool

_IN_A_PAUSE = "paused"
_UNDER_WAY, _OVER = ".under-way", ".over"
_LONGEST_TURN_SECONDS = 24 * 3600


def note_prompt(state_dir: str, session: str, turn: str, pauses: int | None) -> None:
    """`pauses` is how many there have been, or None during one."""
    _, known_turn = _read(state_dir, session)
    if turn and turn == known_turn:
        return  # typed during the turn
    os.makedirs(os.path.join(state_dir, "turns"), mode=0o700, exist_ok=True)
    with open(_file(state_dir, session), "w", encoding="utf-8", errors="replace") as file:
        file.write(f"{_IN_A_PAUSE if pauses is None else pauses} {turn}")


def has_met_a_pause(state_dir: str, session: str, pauses: int) -> bool:
    """A turn whose beginning is not known may have."""
    if not pauses:
        return False
    at_its_prompt, _ = _read(state_dir, session)
    return at_its_prompt != str(pauses)


def forget(state_dir: str, session: str) -> None:
    if os.path.exists(path := _file(state_dir, session)):
        os.unlink(path)


def note_off_turn(state_dir: str, session: str, is_over: bool) -> None:
    """A session that is switched off may write memory, which the next snapshot then has to hold back."""
    path = os.path.join(state_dir, "off-turns", spool.file_name("turn", session))
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(path + _UNDER_WAY, "w"):
        pass
    if is_over:
        os.replace(path + _UNDER_WAY, path + _OVER)


def off_turns(state_dir: str) -> list[str]:
    directory = os.path.join(state_dir, "off-turns")
    try:
        return [os.path.join(directory, name) for name in os.listdir(directory)]
    except FileNotFoundError:
        return []


def finished_off_turns(state_dir: str) -> list[str]:
    """The files to delete once memory has been looked at. A host that was killed never says that its turn is over."""
    finished = []
    for path in off_turns(state_dir):
        try:
            if path.endswith(_OVER) or time.time() - os.stat(path).st_mtime > _LONGEST_TURN_SECONDS:
                finished.append(path)
        except FileNotFoundError:
            continue
    return finished


def _read(state_dir: str, session: str) -> tuple[str, str]:
    try:
        with open(_file(state_dir, session), encoding="utf-8", errors="replace") as file:
            pauses, _, turn = file.read().partition(" ")
    except OSError:
        return "", ""
    return pauses, turn


def _file(state_dir: str, session: str) -> str:
    return os.path.join(state_dir, "turns", spool.file_name("turn", session))
