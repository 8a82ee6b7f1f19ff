"""Start the sessions for the features that were chosen, and take in how each ended."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cairn import catchup
from cairn.base.errors import CairnError
from cairn.context import payloads
from cairn.features.board import Board
from cairn.git.repo import Repo
from cairn.harness import agent, gate, jobs, ledger, next_try, policy, stale_locks
from cairn.harness.attempt import Attempt, Fault
from cairn.harness.open_session import OpenSession
from cairn.harness.patience import Patience
from cairn.harness.settings import Settings
from cairn.harness.sieve import sifting
from cairn.harness.site import Site
from cairn.hosts import unattended
from cairn.sessions import questions

# The shell's statuses for a command that is not executable, and for one that is not there.
_COULD_NOT_RUN = (126, 127)


class Staffing:
    def __init__(self, site: Site, settings: Settings, patience: Patience, echo: Callable[[str], None]) -> None:
        self._site = site
        self._workspace = site.workspace
        self._settings = settings
        self._patience = patience
        self._echo = echo
        self._granted: set[str] = set()

    def preflight(self) -> None:
        if not isinstance(self._settings.agent, str):
            self._settings.agent.preflight(self._needs(self._site.root, (), None))

    def run(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """One session works in the run's own work tree. With --jobs, each gets a worktree."""
        board = gate.open_board(self._workspace)
        if self._settings.jobs == 1 or attempts[0].feature is None:
            return [self._run_in_place(board, attempts[0])]
        started = [jobs.begin(self._site, attempt) for attempt in attempts]
        orders = []
        for number, ((job, place), port) in enumerate(zip(started, jobs.free_ports(len(started)), strict=True), 1):
            order = self._order(board, job, place, len(started))
            orders.append(order._replace(env={**order.env, "CAIRN_JOB": str(number), "PORT": str(port)}))
        ended = self._run_all([job for job, _ in started], orders)
        return [jobs.gather(self._site, job, order.root) for job, order in zip(ended, orders, strict=True)]

    def _run_in_place(self, board: Board, attempt: Attempt) -> Attempt:
        site = self._site
        sifting.forget(site.repo)
        site.open.enter(OpenSession(site.branch, attempt.base, attempt.session, attempt.feature))
        (attempt,) = self._run_all([attempt], [self._order(board, attempt, site.root, 1)])
        stale_locks.clear(site.repo, site.say)
        catchup.before_writing(self._workspace)
        site.sifter.take_back_ignored(site.repo, attempt.session)
        return attempt

    def _run_all(self, attempts: Sequence[Attempt], orders: list[agent.Order]) -> list[Attempt]:
        settings = self._settings
        limits = agent.Limits(self._workspace.config["verify_timeout"], settings.session_seconds, settings.until)
        endings = agent.run_all(orders, limits, self._echo)
        self._workspace.log.index.outdate()
        ended = []
        for attempt, order, ending in zip(attempts, orders, endings, strict=True):
            if ending.status in _COULD_NOT_RUN and ending.is_empty:
                raise CairnError(f"`{order.command}` could not be run", "install the agent, or give --command")
            self._note_question(attempt, ending.last_words)
            ended.append(self._patience.ended(attempt, ending))
        self._patience.after_sessions(endings)
        return ended

    def _note_question(self, attempt: Attempt, last_words: str) -> None:
        """Private, as an agent's words are unless the user shares whole sessions."""
        question = questions.closing(last_words)
        if question and not question.offers_to_commit and not self._workspace.silence.applies():
            asked = payloads.Transition("asked")
            ledger.write(self._workspace, attempt.feature, attempt.session, question.text, asked, private=True)

    def _order(self, board: Board, attempt: Attempt, root: Path, at_once: int) -> agent.Order:
        self._patience.sessions += 1
        started = payloads.Transition("started", branch=attempt.branch)
        ledger.write(self._workspace, attempt.feature, attempt.session, "", started)
        self._site.say(f"Session {self._patience.sessions}: {attempt.label}")
        env = attempt.variables(self._site.repo)
        if attempt.feature is None:
            prompt = policy.initializer_prompt(self._workspace, self._settings.goal)
            return agent.Order("", root, self._command(root, (), at_once), env, lambda _: prompt, needs_init=False)
        feature = board.list.find(attempt.feature)
        quick_check = board.list.quick_check
        remarks = [next_try.earlier_tries(self._workspace, feature.id)]
        if quick_check:
            remarks.insert(0, f"The project's quick check has to pass too: `{quick_check}`")
        # The log is read here, as the sessions run on other threads.
        write_prompt = policy.coding_prompt_writer(board, feature)

        def prompt_after(failure: Fault | None) -> str:
            return write_prompt("\n\n".join([next_try.about_init(failure), *remarks]))

        checks = (feature.command, *filter(None, [quick_check]))
        return agent.Order(feature.id, root, self._command(root, checks, at_once), env, prompt_after, needs_init=True)

    def _command(self, root: Path, checks: tuple[str, ...], at_once: int) -> str:
        if isinstance(self._settings.agent, str):
            return self._settings.agent
        money = self._patience.money_left
        launch = self._settings.agent.launch(self._needs(root, checks, None if money is None else money / at_once))
        for line in launch.granted:
            if line not in self._granted:
                self._granted.add(line)
                self._site.say(f"Granted: {line}")
        return launch.command

    def _needs(self, root: Path, checks: tuple[str, ...], budget: float | None) -> unattended.Needs:
        repo = self._site.repo if root == self._site.root else Repo(root)
        return unattended.Needs(root, tuple(dict.fromkeys((repo.git_dir, repo.common_dir))), checks, budget)
