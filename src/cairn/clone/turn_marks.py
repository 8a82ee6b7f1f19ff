"""What the hooks know of each session's present turn, without asking a clock. They import this, so it stays light."""

import os
import time

from cairn.clone import spool
from cairn.clone.silence import OFF_TURNS, Silence

OFF_TURN_ENDED = "off-turn"  # the occasion of a catch-up that only holds memory back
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


def note_off_turn(quiet: Silence, session: str, is_over: bool) -> None:
    """A session that is switched off may write memory, which has to be held back. That outlives the clone."""
    name = spool.file_name("turn", session)
    if is_over:
        # A name of its own, or settling the turn before could take this mark away unseen.
        quiet.add(OFF_TURNS, f"{name}-{os.urandom(4).hex()}{_OVER}")
        quiet.remove(OFF_TURNS, name + _UNDER_WAY)
    else:
        quiet.add(OFF_TURNS, name + _UNDER_WAY)


def off_turns(quiet: Silence) -> set[str]:
    return quiet.names(OFF_TURNS)


def finished_off_turns(quiet: Silence) -> list[str]:
    """A host that was killed never says that its turn is over."""
    finished = []
    for name in off_turns(quiet):
        try:
            began = max((os.stat(path).st_mtime for path in quiet.copies(OFF_TURNS, name)), default=time.time())
        except FileNotFoundError:
            continue
        if name.endswith(_OVER) or time.time() - began > _LONGEST_TURN_SECONDS:
            finished.append(name)
    return finished


def forget_off_turns(quiet: Silence, names: list[str]) -> None:
    for name in names:
        quiet.remove(OFF_TURNS, name)


def _read(state_dir: str, session: str) -> tuple[str, str]:
    try:
        with open(_file(state_dir, session), encoding="utf-8", errors="replace") as file:
            pauses, _, turn = file.read().partition(" ")
    except OSError:
        return "", ""
    return pauses, turn


def _file(state_dir: str, session: str) -> str:
    return os.path.join(state_dir, "turns", spool.file_name("turn", session))
