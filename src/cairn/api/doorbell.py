"""What a hook does before it gets out of the way: leave a ring for catch-up.

The hook's caller waits for this, so it imports almost nothing.
"""

from cairn.base import machine
from cairn.base.errors import CairnError
from cairn.clone import departure, memory_seen, reach, repeats, silence, spool, turn_marks
from cairn.git import identity
from cairn.git.locate import Location, locate

ORIGINS = reach.ORIGINS
is_waited_for = spool.is_waited_for
_SAID = ("prompt", "reply", "records")
_TURN_ENDS = ("stop", "failure", "end")


class UnwelcomeError(Exception):
    """A user's hook is called everywhere, and a host that was running when cairn's data was deleted may call on."""


def is_user_level(origin: str) -> bool:
    return origin in reach.USER_LEVEL


def check_plugin_may_serve(directory: str, agent: str) -> None:
    """Raises wherever the plugin's hooks do nothing."""
    if obstacle := reach.obstacle(locate(directory), directory, agent, reach.PLUGIN):
        raise CairnError(f"the plugin offers no tools, because {obstacle}", "`cairn hook setup --mcp` adds them here")


class Doorbell:
    def __init__(self, directory: str, source: str, origin: str = "", beside: tuple[str, ...] = ()) -> None:
        """`source` is git or an agent's name, and `origin` the flag that says where the hook's line is installed.

        `beside` are the session's other folders, in a host that opens several.
        Raises if the directory is in no repository that the user trusts.
        """
        if source == "git":
            identity.forget_the_commands()
        self._location = locate(directory)
        self._source, self._origin = source, origin
        if is_user_level(origin):
            is_kept_out = bool(reach.obstacle(self._location, directory, source, origin))
        else:
            is_kept_out = reach.is_excluded_unasked(self._location, directory, source)
        if is_kept_out or any(map(reach.is_excluded, beside)):
            raise UnwelcomeError
        self.root = self._location.work_tree or self._location.git_dir
        if not self._location.owned_by_user():
            _ask_git_for_branch(directory)  # git refuses a repository that the user does not trust
        # Never closed, since the hook may write until its process does.
        if not departure.Stay(self._location.state_dir).is_welcome:
            raise UnwelcomeError
        self._silence = silence.Silence(self._location.state_dir)
        self.errand = ""  # the occasion for a catch-up that is due although the ring was not admitted
        try:
            spool.note_fired(self._location.state_dir, source)
            if origin == reach.PLUGIN:
                reach.note_plugin(self._location.state_dir, source)
        except OSError as error:
            self.log_problem(f"cannot write to {self._location.state_dir}: {error}")

    def log_problem(self, problem: str) -> None:
        spool.log_problem(self._location.state_dir, problem)

    def is_first(self, named: str, session: object, event: str, cause: object = None) -> bool:
        """Whether no other hook line has called for this event. `named` is the agent that this line names."""
        if event == "start" and cause != "compact":
            event = repeats.OPENING
        return repeats.is_first(self._location.state_dir, self._source, str(session or ""), event, named + self._origin)

    def is_first_for_subagent(self, named: str, session: object, subagent: object) -> bool:
        return self.is_first(named, session, f"{repeats.SUBAGENT} {subagent}")

    def ring(self, record: dict[str, object]) -> None:
        spool.ring(self._location.state_dir, record)

    def has_urgent_work(self) -> bool:
        """A turn with no end or no catch-up, or a person's edit to memory that the next turn might write over."""
        return bool(spool.waiting(self._location.state_dir)) or memory_seen.has_changed(self._location.state_dir)

    def can_commit_wait(self) -> bool:
        """For the end of a turn that is under way here. With memory unchanged, its snapshot is taken already."""
        state_dir = self._location.state_dir
        return spool.has_only_a_fresh_prompt(state_dir, self.root) and memory_seen.is_all_as_seen(state_dir)

    def wake(self, occasion: str) -> tuple[str, int] | None:
        """Ask for a catch-up. Returns the queue and a seat in it, if a process has to be started for that."""
        from cairn.clone import wakeups

        if spool.is_distilling():
            return None
        queue = wakeups.queue_for_this_process(self._location.state_dir, self._silence.applies())
        wakeups.leave(queue, self.root, occasion)
        seat = wakeups.free_seat(queue)
        return None if seat is None else (queue, seat)

    def admitted(self, ring: dict[str, object]) -> dict[str, object] | None:
        """As much of an agent's ring as may reach the spool."""
        state_dir, session, event = self._location.state_dir, str(ring["session"] or ""), ring["event"]
        if silence.is_off_by_variable() or self._silence.is_off(session):
            if session:
                self._silence.switch_off(session, str(ring["path"] or ""))
                if event != "start":
                    turn_marks.note_off_turn(self._silence, session, is_over=event in _TURN_ENDS)
                if event in _TURN_ENDS:
                    self.errand = turn_marks.OFF_TURN_ENDED
            return None
        pauses = len(self._silence.pauses())
        is_paused = pauses > 0 and self._silence.is_paused()
        if event == "prompt":
            turn_marks.note_prompt(state_dir, session, str(ring["turn"] or ""), None if is_paused else pauses)
        is_involved = is_paused or turn_marks.has_met_a_pause(state_dir, session, pauses)
        if event == "end":
            turn_marks.forget(state_dir, session)
        if not is_involved:
            return ring
        if any(ring[name] for name in _SAID):
            self._silence.note_touched(session)
        if is_paused and event != "end":
            return None
        return {**ring, **dict.fromkeys(_SAID), "only_ends": is_paused}

    def messages(self, agent: str, session: str, turn: object) -> list[str]:
        """What catch-up has left for the session's next prompt."""
        message = spool.take_message(self._location.state_dir, agent, session, turn)
        return [message] if message else []

    def pointers(self, agent: str, session: str, prompt: str) -> list[str]:
        """What the prompt brings to mind. Trouble here must not cost the reminder or the catch-up."""
        from cairn.api import prompting

        try:
            found = prompting.pointers(self._location, agent, session, prompt, _branch(self._location))
        except Exception as error:
            self.log_problem(f"recall at a prompt failed: {type(error).__name__}: {error}")
            return []
        return [found] if found else []

    def ring_rewrite(self, rewritten: str) -> None:
        if not self._silence.applies():  # the reflog still shows what became of a recorded commit
            self.ring({"hook": "post-rewrite", "rewritten": rewritten})

    def ring_commit(self, hook: str) -> bool:
        """Returns whether it rang. A rebase fires `post-commit` for each pick, but ends with `post-rewrite`."""
        if self._location.rebasing():
            return False
        if self._silence.applies():
            if commit := self._location.loose_head_commit() or _ask_git_for_head(self.root):
                self._silence.leave_out_commit(commit)  # or a later catch-up would find it in the reflog
            return False
        self.ring({"hook": hook, "commit": self._location.loose_head_commit(), "branch": _branch(self._location)})
        return True

    def surroundings(self) -> dict[str, object]:
        """What an agent's ring says of where it was made."""
        return {
            "machine": machine.name(),
            "machine_id": machine.identity(),
            "process_space": spool.process_space(),
            "root": self._location.work_tree,
            "branch": _branch(self._location),
            "for_user": is_user_level(self._origin),
        }


def log_problem_here(problem: str) -> None:
    """For a hook that failed before it had found its repository."""
    location = locate(".")
    if location.owned_by_user() and not reach.is_excluded_unasked(location, ".", "git"):
        spool.log_problem(location.state_dir, problem)


def _branch(location: Location) -> str | None:
    if location.has_reftable():
        return _ask_git_for_branch(location.work_tree or location.git_dir)
    ref = location.rebasing() or location.head().removeprefix("ref: ")
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None


def _ask_git_for_branch(directory: str) -> str | None:
    from pathlib import Path

    from cairn.git.repo import Repo

    return Repo(Path(directory)).branch()


def _ask_git_for_head(directory: str) -> str | None:
    from pathlib import Path

    from cairn.git.repo import Repo

    return Repo(Path(directory)).head()
