"""The times when an agent's hooks were removed. What was said then is taken in only if a person asks for it.

Transcripts outlive the clone, so the record is kept in the user data directory as well as in `.git/cairn`.
"""

import hashlib
import os

from cairn import clock, config, hosts, spool, text
from cairn.errors import CairnError
from cairn.git import worktree
from cairn.hosts.contract import Context, Step
from cairn.statefile import StateFile
from cairn.workspace import Workspace


class Gaps:
    """One project's record. Entries are only added or closed, so its two copies are simply joined."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        place = hashlib.sha256(os.fsencode(worktree.main_root(workspace.repo))).hexdigest()[:24]
        self._copies = (workspace.state("unhooked"), StateFile(config.user_data_dir() / "unhooked" / f"{place}.json"))
        # For each agent and start, the end of the gap; FOREVER while it lasts.
        self._ends: dict[tuple[str, int], int] = {}
        # For each session that a person asked for, when they last did.
        self._asked: dict[str, int] = {}
        for copy in self._copies:
            self._join(copy)

    def _join(self, copy: StateFile) -> None:
        listed = copy.read().get("gaps")
        for entry in listed if isinstance(listed, list) else ():
            match entry:
                case [str(agent), int(start), int(end)]:
                    self._ends[agent, start] = min(end, self._ends.get((agent, start), clock.FOREVER))
        for session, moment in copy.section("asked").items():
            if isinstance(moment, int):
                self._asked[session] = max(moment, self._asked.get(session, 0))

    def withholds(self, agent: str, session: str | None, moment: int) -> bool:
        if moment <= self._asked.get(f"{agent} {session}", -1):
            return False
        return any(whose == agent and start <= moment < end for (whose, start), end in self._ends.items())

    def is_open(self, agent: str) -> bool:
        return any(whose == agent and end == clock.FOREVER for (whose, _), end in self._ends.items())

    def open(self, agent: str, moment: int) -> None:
        if not self.is_open(agent):
            self._ends[agent, moment] = clock.FOREVER
        self._save()

    def close(self, agent: str, moment: int) -> None:
        for (whose, start), end in list(self._ends.items()):
            if whose == agent and end == clock.FOREVER:
                self._ends[agent, start] = moment
        self._save()

    def release(self, agent: str, session: str) -> None:
        """A person has asked for what the session has said so far."""
        if any(whose == agent for whose, _ in self._ends):
            self._asked[f"{agent} {session}"] = clock.now()
            self._save()

    def _save(self) -> None:
        gaps = [[agent, start, end] for (agent, start), end in sorted(self._ends.items())]
        record = {"gaps": gaps, "asked": self._asked}
        for copy in self._copies if gaps else ():
            try:
                if copy.read() != record:
                    copy.write(record)
            except OSError as error:
                self._workspace.warn(f"cannot record in {copy.path} when the hooks were removed ({error.strerror})")


def hooks_removed(workspace: Workspace, agent: str) -> None:
    if agent in hosts.NAMES and workspace.in_use:
        with workspace.locked():
            Gaps(workspace).open(agent, clock.now())


def before_installing(workspace: Workspace) -> None:
    """Notice hooks that went with no record: deleted by hand, or removed by cairn 0.1."""
    installed = workspace.state("hooks")
    if not installed.path.exists():
        return
    with workspace.locked():
        gaps, set_up = Gaps(workspace), installed.read()
        changed = installed.path.stat().st_mtime_ns // 1000
        fired = spool.fired(str(workspace.repo.state_dir))
        for agent in hosts.NAMES:
            # Setting up always leaves an entry, so an empty file is what removing every hook leaves.
            if (agent in set_up or not set_up) and not _has_hooks(workspace, agent):
                gaps.open(agent, fired.get(agent, changed))


def hooks_installed(workspace: Workspace, agent: str) -> None:
    with workspace.locked():
        Gaps(workspace).close(agent, clock.now())


def session_started(workspace: Workspace, gaps: Gaps, agent: str, moment: int) -> None:
    """Hooks can also come back unannounced, as with a checkout of the team's settings."""
    if gaps.is_open(agent) and gaps.withholds(agent, None, moment) and _has_hooks(workspace, agent):
        gaps.close(agent, moment)


def _has_hooks(workspace: Workspace, agent: str) -> bool:
    try:
        return bool(hosts.host(agent).hook_files(workspace.repo))
    except (CairnError, OSError):
        return False


def passing(steps: list[Step], context: Context, in_gap: bool) -> list[Step]:
    """The steps of one record that may be taken in. What it has to remember is kept in the transcript's context."""
    if in_gap and steps:
        context.setdefault("unhooked", {"tasks": []})["turn"] = True
    if (left_out := context.get("unhooked")) is None:
        return steps
    passed = []
    for step in steps:
        if step.kind == "request" and not in_gap:
            left_out["turn"] = False
        if left_out["turn"]:
            # A turn that the gap touched is left out to its end, since its reply tells what went before.
            subjects = [step.text] if step.kind == "task" else [subject for subject, _ in step.tasks]
            left_out["tasks"] = sorted({*left_out["tasks"], *map(_digest, subjects)})
        elif step.kind != "summary":  # a compaction retells the whole session
            # Hosts write the whole list of tasks each time, with those from the gap.
            tasks = tuple(task for task in step.tasks if _digest(task[0]) not in left_out["tasks"])
            passed.append(step._replace(tasks=tasks))
    return passed


def has_left_out(context: Context) -> bool:
    return "unhooked" in context


def is_leaving_out(context: Context) -> bool:
    """Whether the transcript's present turn is one that stays out."""
    return bool(context.get("unhooked", {}).get("turn"))


def explained(sessions: int) -> tuple[str, str]:
    """A statement and the next step."""
    return (
        f"left out what was said in {text.count(sessions, 'session')} while the hooks were removed",
        "to take it in, run `cairn capture session --all`, or name a transcript",
    )


def _digest(subject: str) -> str:
    return hashlib.sha256(subject.encode(errors="replace")).hexdigest()[:12]
