"""The loop, as steps over a small JSON state. `run` chains them, and `graph` wires the same ones into LangGraph.

choose ──► work ──► check ──► land ───┐
  ▲  └──► confirm      └────► rescue ─┤
  └───────────┴───────────────────────┘
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple, TypedDict

from cairn import catchup, processes
from cairn.base import clock, records, text
from cairn.base.errors import CairnError
from cairn.base.locks import Lock
from cairn.context import events, payloads
from cairn.features import listing, progress
from cairn.features.board import Board
from cairn.features.listing import Feature
from cairn.git import history, landing, refs, worktree
from cairn.git.records import Commit
from cairn.harness import audit, claims, gate, ledger, policy, scaffold
from cairn.harness.open_session import OpenSession, OpenSessionFile
from cairn.notes import writing
from cairn.workspace import Workspace


class Settings(NamedTuple):
    command: str  # a shell line that runs the agent, with the prompt on stdin
    max_sessions: int
    max_tries: int
    session_seconds: float
    goal: str | None = None


class Progress(TypedDict, total=False):
    sessions: int  # started by this run
    tries: dict[str, int]
    feature: str | None  # the one active feature; None for the initializer
    session: str | None
    good: str  # the last good commit, which the active session started from
    fault: str | None  # why that session cannot land
    outcome: str | None  # complete, out-of-sessions or stuck


class _Checkpoint(NamedTuple):
    """What is believed of a `Progress` that was saved in the database."""

    tries: Mapping[str, int] = MappingProxyType({})
    feature: str | None = None
    session: str | None = None
    good: records.Oid | None = None
    outcome: str | None = None


_INITIALIZER = "(initializer)"
# The shell's statuses for a command that is not executable, and for one that is not there.
_COULD_NOT_RUN = (126, 127)
_GOAL_CHARACTERS = 500
_SUBJECT_CHARACTERS = 72
_SET_UP_OUTPUT_CHARACTERS = 1000


class Loop:
    def __init__(
        self, workspace: Workspace, settings: Settings, say: Callable[[str], None], echo: Callable[[str], None]
    ) -> None:
        self._workspace = workspace
        self._repo = workspace.repo
        self._settings = settings
        self._say = say
        self._echo = echo
        self._root = self._repo.require_work_tree()
        self._branch = self._repo.branch() or ""
        self._open = OpenSessionFile(self._repo)
        self._servers = contextlib.ExitStack()
        self._known_breaches: set[audit.Breach] = set()

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Hold the worktree, and leave it at a good commit whatever happens."""
        if not self._branch:
            raise CairnError("HEAD is detached", "check out the branch to work on")
        finished = threading.Event()
        lock = Lock(self._repo.git_dir / "cairn-harness.lock", "the harness is already running in this worktree")
        with lock.held(0), contextlib.ExitStack() as ending:
            ending.callback(finished.set)
            self._recover("the run was killed")
            threading.Thread(target=self._open.keep_fresh, args=(finished,), daemon=True).start()
            self._prepare()
            try:
                yield
            except BaseException:
                self._recover("the run was interrupted")
                raise

    def _prepare(self) -> None:
        if changed := worktree.changed_paths(self._repo):
            raise CairnError(f"the work tree is not clean ({', '.join(changed[:3])})", "commit or stash that first")
        scaffold.scaffold(self._workspace)
        if changes := audit.changes(gate.open_board(self._workspace)):
            name, change = next(iter(changes.items()))
            raise CairnError(f"{name} {change} without a person's consent", "undo that, or run `cairn feature accept`")

    def resume(self, saved: Mapping[str, object]) -> Progress:
        """The state to start from, given one that any clone may have saved. Only names and counts are taken."""
        checkpoint = records.load(_Checkpoint, saved)
        feature, session, good = checkpoint.feature, checkpoint.session, checkpoint.good
        # A run that reached its end starts afresh, as it does without a checkpoint.
        tries = {} if checkpoint.outcome in ("complete", "stuck") else dict(checkpoint.tries)
        if good and not (self._repo.find_commit(good) and history.is_ancestor(self._repo, good, "HEAD")):
            self._workspace.warn(
                f"this branch lacks the thread's last good commit, {good[:7]}, so its work may be done again"
            )
        if feature and gate.open_board(self._workspace).list.with_id(feature):
            spent = text.count(tries.get(feature, 0), "failed try", "failed tries")
            ledger.note(self._workspace, "resumed", feature, None, f"after {spent}")
            self._say(f"Resuming {feature} after {spent}")
        return {"sessions": 0, "tries": tries, "feature": feature, "session": session, "fault": None, "outcome": None}

    def choose(self, state: Progress) -> Progress:
        """The next thing to do: a session, or the final check. A feature that is already active goes first."""
        tries = dict(state.get("tries", {}))
        board = gate.open_board(self._workspace)
        # Whatever is only said to be done is checked before a session is spent on it.
        if claimed := [feature.id for feature in board.in_state("claimed")]:
            self._verify(claimed)
            board = gate.open_board(self._workspace)
        spent = frozenset(name for name, count in tries.items() if count >= self._settings.max_tries)
        chosen = _next_feature(board, state, spent)
        # The session of a run that was taken over is dead, and its claim would keep everyone off the feature.
        active = board.list.with_id(state.get("feature"))
        if active and state.get("session"):
            claims.release(self._workspace, active, session=state["session"])
        idle: Progress = {"tries": tries, "feature": None, "session": None, "fault": None, "outcome": None}
        idle["good"] = self._repo.commit("HEAD")
        if (board.features and chosen is None) or _INITIALIZER in spent:
            return idle
        if state.get("sessions", 0) >= self._settings.max_sessions:
            return idle | {"outcome": "out-of-sessions"}
        return idle | {"feature": chosen.id if chosen else None, "session": events.random_id()}

    def work(self, state: Progress) -> Progress:
        """Run `init.sh`, then one fresh session."""
        name = state["feature"]
        session = state["session"] or ""
        number = state.get("sessions", 0) + 1
        board = gate.open_board(self._workspace)
        self._known_breaches = set(audit.of_list(board))
        self._open.write(OpenSession(self._branch, state["good"], session, name))
        ledger.note(self._workspace, "started", name, session)
        self._say(f"Session {number} of at most {self._settings.max_sessions}: {name or 'the initializer'}")
        env = {audit.SESSION_VARIABLE: session, "CAIRN_FEATURE": name or ""}
        if name is None:
            if _INITIALIZER not in state["tries"]:
                self._record_goal()
            prompt = policy.initializer_prompt(self._workspace, self._settings.goal)
        else:
            feature = board.list.find(name)
            claims.claim(self._workspace, feature, self._settings.session_seconds / 60, session=session)
            prompt = policy.coding_prompt(board, feature, self._set_up(env) + self._earlier_attempt(name))
        return {"sessions": number, "fault": self._run_agent(prompt, env)}

    def _record_goal(self) -> None:
        """Without a goal on record, later briefings would infer one from the entry prompt's own words."""
        if goal := text.one_line(self._settings.goal or "").strip():
            writing.write(self._workspace, "goal", text.clip(goal, _GOAL_CHARACTERS))

    def _run_agent(self, prompt: str, env: dict[str, str]) -> str | None:
        """Returns the session's fault, if it ended badly."""
        with processes.running(
            self._settings.command, self._root, self._settings.session_seconds, env, prompt, self._echo
        ) as outcome:
            status = outcome.status
        if status in _COULD_NOT_RUN:
            raise CairnError(f"`{self._settings.command}` could not be run", "install the agent, or give --command")
        if status is None:
            return "it ran out of time"
        return f"it ended with status {status}" if status else None

    def check(self, state: Progress) -> Progress:
        """The gate. What the agent said does not count."""
        catchup.before_writing(self._workspace)
        try:
            return {"fault": state.get("fault") or self._fault(state)}
        except CairnError as error:
            return {"fault": error.cause}
        finally:
            self._servers.close()

    def land(self, state: Progress) -> Progress:
        """See to the progress line and the commit. Either may still fail, which sends the session to `rescue`."""
        name = state["feature"]
        session = state["session"] or ""
        board = gate.open_board(self._workspace)
        if name:
            subject = f"{name}: {board.list.find(name).title}"
            entry = f"verified {subject}"
        else:
            subject = entry = f"Plan {text.count(len(board.features), 'feature')}"
        progress.append(self._repo, f"{entry} (session {session[:8]})")
        message = f"{text.clip(text.one_line(subject), _SUBJECT_CHARACTERS)}\n\nCairn-Session: {session}"
        try:
            self._commit(message, session)
        except CairnError as error:
            return {"fault": error.cause}
        self._close(state, "verified" if name else "initialized", subject)
        self._say(f"Committed {self._repo.commit('HEAD')[:7]} {subject}")
        return {"feature": None, "session": None, "good": self._repo.commit("HEAD")}

    def rescue(self, state: Progress) -> Progress:
        """Keep a contaminated session's work under a ref, and go back to the last good commit."""
        self._set_aside(state, state.get("fault") or "")
        name = state["feature"] or _INITIALIZER
        tries = state["tries"] | {name: state["tries"].get(name, 0) + 1}
        if tries[name] >= self._settings.max_tries:
            spent = text.count(tries[name], "try", "tries")
            ledger.note(self._workspace, "gave-up", state["feature"], None, f"after {spent}")
            self._say(f"Gave up on {name}.")
        return {"tries": tries, "feature": None, "session": None}

    def confirm(self, state: Progress) -> Progress:
        """Verify everything again on the final code. A regression sends the loop round once more."""
        board = gate.open_board(self._workspace)
        finished = [feature.id for feature in board.in_state("verified", "stale")]
        self._say(f"Verifying {text.count(len(finished), 'feature')} again")
        if not self._verify(finished):
            return {"outcome": None}
        board = gate.open_board(self._workspace)
        counts = board.counts()
        if not counts["total"] or counts["verified"] < counts["total"]:
            return {"outcome": "stuck"}
        ledger.note(self._workspace, "complete", None, None, f"{text.count(counts['total'], 'feature')} verified")
        return {"outcome": "complete"}

    def _fault(self, state: Progress) -> str | None:
        name = state["feature"]
        board = gate.open_board(self._workspace)
        if self._repo.branch() != self._branch or not history.is_ancestor(self._repo, state["good"], "HEAD"):
            return "it left the branch or rewrote its history"
        if name is None and not board.features:
            return "it wrote no features"
        for breach in audit.of_list(board):
            # The active feature's own flag is about to be settled by its check.
            is_own_flag = breach.code == "no-evidence" and breach.feature == name
            if breach not in self._known_breaches and not is_own_flag:
                return breach.fact
        if nested := landing.nested_repositories(self._repo):
            return f"its work in {nested[0]} is in another repository, which no commit here would hold"
        if name is None:
            return None
        script = [listing.E2E]
        if history.blobs_at(self._repo, state["good"], script) != worktree.blob_ids(self._repo, script):
            return f"it changed {listing.E2E}, which only the initializer or a person may"
        evidence = gate.verify(self._workspace, name, session=state["session"], echo=self._echo)
        return None if evidence.payload(payloads.Evidence).passed else f"the check of {evidence.text}"

    def _set_up(self, env: dict[str, str]) -> str:
        """Servers that `init.sh` starts stay up until the check is over."""
        script = "./init.sh" if os.access(self._root / "init.sh", os.X_OK) else "sh init.sh"
        seconds = self._workspace.config["verify_timeout"]
        outcome = self._servers.enter_context(processes.running(script, self._root, seconds, env, echo=self._echo))
        if outcome.status == 0:
            return "init.sh has been run.\n"
        return f"init.sh failed; mend it first:\n{outcome.output[-_SET_UP_OUTPUT_CHARACTERS:]}\n"

    def _earlier_attempt(self, name: str) -> str:
        for transition in ledger.transitions(self._workspace):
            rescue = transition.payload(payloads.Transition).rescue
            if transition.key == name and rescue and not transition.received:
                return f"An earlier attempt was set aside because {transition.text}. Its work is at {rescue}."
        return ""

    def _verify(self, names: list[str]) -> bool:
        """Outside any session; the list's changes get a commit of their own. Returns whether all passed."""
        self._open.write(OpenSession(self._branch, self._repo.commit("HEAD"), events.random_id()))
        failed = []
        with self._servers:
            self._set_up({})
            for evidence in gate.verify_all(self._workspace, names, echo=self._echo):
                self._say(evidence.text)
                if not evidence.payload(payloads.Evidence).passed:
                    failed.append(evidence.key or "")
        if worktree.changed_paths(self._repo):
            entry = f"Checks fail for {', '.join(failed)}" if failed else "Checked the features again"
            progress.append(self._repo, entry)
            self._commit(text.clip(entry, _SUBJECT_CHARACTERS), "none")
        self._open.delete()
        return not failed

    def _commit(self, message: str, session: str) -> None:
        landing.commit(self._repo, message, env={audit.SESSION_VARIABLE: session})
        catchup.after_commit(self._workspace, self._repo.commit("HEAD"))

    def _close(self, state: Progress, verdict: str, detail: str, rescue: str | None = None) -> None:
        feature_list = listing.look_for(self._root)
        if feature_list and (active := feature_list.with_id(state.get("feature"))):
            claims.release(self._workspace, active, session=state.get("session"))
        if verdict == "initialized":
            audit.enrol(self._workspace, feature_list.features if feature_list else [])
        ledger.note(self._workspace, verdict, state.get("feature"), state.get("session"), detail, rescue)
        self._open.delete()

    def _set_aside(self, state: Progress, fault: str) -> None:
        self._servers.close()
        ref = refs.RESCUE + str(state["session"])[:8]
        saved = landing.set_aside(self._repo, ref, self._branch, state["good"], f"Set aside because {fault}")
        self._close(state, "contaminated", fault, rescue=ref if saved else None)
        whereabouts = f" Its work is at {ref}." if saved else ""
        self._say(f"Set the session aside, because {fault}.{whereabouts}")

    def _recover(self, fault: str) -> None:
        saved = self._open.read()
        if saved.branch != self._branch or not saved.good or not self._repo.find_commit(saved.good):
            return
        state: Progress = {"feature": saved.feature, "session": saved.session, "good": saved.good}
        since = history.commits(self._repo, "HEAD", without=[saved.good])
        if any(commit.message.endswith(f"Cairn-Session: {saved.session}") for commit in since):
            self._close(state, "verified" if saved.feature else "initialized", "it had landed")
        elif self._is_touched_since(self._open.died_by(), since):
            self._close(
                state, "contaminated", f"{fault}, and its work was left in place because someone has worked here since"
            )
            self._say("Someone has worked here since the last run died, so what its session left was not set aside.")
        else:
            self._set_aside(state, fault)

    def _is_touched_since(self, moment: float, commits: list[Commit]) -> bool:
        paths = (self._root / path for path in worktree.changed_paths(self._repo, each_untracked_file=True))
        edit_times = [os.lstat(path).st_ctime for path in paths if os.path.lexists(path)]
        commit_times = [commit.time / clock.SECOND for commit in commits]
        return any(time > moment for time in edit_times + commit_times)


def _next_feature(board: Board, state: Progress, spent: frozenset[str]) -> Feature | None:
    """The active feature while it can go on; else the next that has a check."""
    inactive = {feature.id for feature in board.features if feature.id != state.get("feature")}
    without_check = {feature.id for feature in board.features if not board.list.has_check(feature)}
    return board.next(state.get("session"), spent | inactive) or board.next(None, spent | without_check)


def following(step: str, state: Progress) -> str | None:
    """The step after this one, or None at the end. Only a session without a fault gets from the gate to `land`."""
    if state.get("outcome"):
        return None
    if step == "choose":
        return "work" if state.get("session") else "confirm"
    if step == "work":
        return "check"
    if step in ("check", "land") and state.get("fault"):
        return "rescue"
    return "land" if step == "check" else "choose"


STEPS = ("choose", "work", "check", "land", "rescue", "confirm")


def run(loop: Loop) -> Progress:
    state: Progress = {}
    step: str | None = STEPS[0]
    with loop.active():
        while step:
            state |= getattr(loop, step)(state)
            step = following(step, state)
    return state
