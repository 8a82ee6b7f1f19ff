"""Make the next session's briefing ahead of time, with a record of all that it rests on. `quick_start` hands it out."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

from cairn import catchup, hosts
from cairn.api import quick_start
from cairn.base import LOADED_AT, clock, machine, programs, stamps
from cairn.base.errors import CairnError
from cairn.briefing import resume
from cairn.briefing.viewpoint import Viewpoint
from cairn.clone import circumstances, errands, prepared, silence, spool
from cairn.clone.installed_hooks import InstalledHooks
from cairn.commits import recording
from cairn.context import queue
from cairn.features import listing
from cairn.git import refs, worktree
from cairn.git.glance import Glance
from cairn.git.repo import Repo
from cairn.hosts import claude, gemini
from cairn.install import git_hooks, presence
from cairn.recall import cueing
from cairn.sessions import watching
from cairn.workspace import Workspace

_MOST_CHANGED_PATHS = 2000
# Two writes this close together can leave a file with one time: usually, and where only seconds are kept.
_TICK_SECONDS = 0.02
_COARSE_TICK_SECONDS = 2


def prepare(root: Path) -> None:
    """Call it with no index open. A start that would warn of anything is left to do that."""
    trouble: list[str] = []
    try:
        with closing(Workspace(root, trouble.append)) as survey:
            agent = _next_agent(survey)
            if agent is None or not _is_at_rest(survey):
                return
            machine.identity()  # or the first start would make it, and take that for a change
            location, environment = survey.repo.location, circumstances.variables()
            if _is_prepared(survey, agent, environment):
                return
            if recording.due(survey):  # with reftable, each write of cairn's own calls for another look at the reflogs
                catchup.before_writing(survey)
                survey.close()
            record = _record(survey, agent, environment, trouble)
        if record and not trouble:
            prepared.write(location, record, lambda: quick_start.holds(location, record, environment))
    except (CairnError, OSError):
        return  # the start will meet the same, and report it


def _next_agent(workspace: Workspace) -> str | None:
    """The one whose hooks ran last or, until any has, the first that was set up."""
    times = dict.fromkeys(InstalledHooks(workspace).names(), 0) | spool.fired(str(workspace.repo.state_dir))
    return max((agent for agent in hosts.NAMES if agent in times), key=lambda agent: times[agent], default=None)


def _is_at_rest(workspace: Workspace) -> bool:
    """No session runs, and a start would have nothing to do but give the briefing, however late it comes."""
    repo = workspace.repo
    if repo.work_tree is None or not workspace.writable or spool.waiting(str(repo.state_dir)):
        return False
    if watching.any_live(workspace):
        return False
    if workspace.silence.applies() or workspace.silence.names(silence.OFF_TURNS) or errands.allowed(workspace):
        return False
    if any((repo.common_dir / refs.ROOT).rglob("*.lock")):
        return False
    memories = [memory for memory in workspace.memories() if memory.place]
    emptied = [memory for memory in memories if not memory.scan().files and not memory.host.memory_spans_projects]
    return not any((latest := memory.latest()) and latest.files for memory in emptied)


def _is_prepared(workspace: Workspace, agent: str, environment: dict[str, str]) -> bool:
    record = prepared.read(workspace.repo.location)
    is_for_agent = isinstance(record, dict) and record.get("agent") == agent
    return is_for_agent and quick_start.holds(workspace.repo.location, record, environment)


def _record(survey: Workspace, agent: str, environment: dict[str, str], trouble: list[str]) -> dict[str, object] | None:
    """The stamps are taken before anything is read, so a change that comes in between makes the record worthless."""
    repo = survey.repo
    glance = Glance(str(repo.root))
    changed = [repo.root / path for path in glance.changed_paths()]
    has_features = any((repo.root / name).exists() for name in listing.NAMES)
    if len(changed) > _MOST_CHANGED_PATHS or (has_features and any(path.is_dir() for path in changed)):
        return None  # a feature's state rests on the files in a submodule too
    files, trees = _sources(survey, changed, has_features)
    before = circumstances.of_files(repo.location, files, trees, agent)
    tick = _COARSE_TICK_SECONDS if repo.state_dir.stat().st_ctime_ns % 10**9 == 0 else _TICK_SECONDS
    settled = time.time()
    time.sleep(tick)

    since = clock.now()
    with closing(Workspace(repo.root, trouble.append)) as workspace, clock.Expiry() as expiry:
        if not _is_at_rest(workspace) or _sources(workspace, changed, has_features) != (files, trees):
            return None
        presence.keep_git_hooks(workspace)
        if not catchup.before_writing(workspace) or workspace.log.has_come_after(since):
            return None
        view = Viewpoint(workspace)
        briefing = resume.for_agent(view, presence.shell_command(), agent=agent)
        cueing.renew_for_prompts(workspace)
        if not _tell_the_same(repo, glance.changed_paths(), view.uncommitted):
            return None
    consulted = [repo.root / path for path in view.consulted_paths]
    late = {str(path): stamps.of_file(str(path)) for path in (*consulted, workspace.log.index.path)}
    if any(_last_change(path) > settled for path in consulted) or _was_upgraded(LOADED_AT - tick):
        return None
    return {
        "agent": agent,
        "text": briefing.pieces,
        "shown": briefing.shown,
        "sessions": sorted(view.consulted_sessions),
        "valid": [since, expiry.moment],
        "program": programs.for_a_shell(),
        "process": circumstances.digest(circumstances.of_process(repo.location, environment)),
        "files": files,
        "trees": trees,
        "stamps": circumstances.digest(before),
        "late": late,
        "git": circumstances.digest(circumstances.of_git(glance)),
    }


def _sources(workspace: Workspace, changed: list[Path], has_features: bool) -> tuple[list[str], list[str]]:
    """The files and the folders that count in this clone, besides those that `circumstances` knows."""
    repo = workspace.repo
    files = [*changed, *workspace.config.paths, *claude.memory_settings(repo), gemini.projects_file()]
    files += [repo.root / name for name in (*listing.NAMES, listing.PROGRESS, listing.E2E, ".mailmap")]
    files += [Path(watched.path) for watched in watching.file(workspace).read().values() if watched.path]
    files += worktree.outside_files(repo)
    if has_features:
        files.append(repo.git_dir / "index")  # it can hide a change from `git status`
    hooks = worktree.hooks_directory(repo, repo.root)
    files += [hooks / f"{name}{suffix}" for name in git_hooks.NAMES for suffix in ("", ".legacy")]
    trees = [root / queue.NAME for root in worktree.roots(repo)]
    trees += [memory.directory for memory in workspace.memories() if memory.place]
    return [*map(str, files)], [*map(str, trees)]


def _tell_the_same(repo: Repo, files: list[str], named: list[str]) -> bool:
    """A file that a build makes and removes meanwhile leaves no stamp. `named` has an untracked folder as one."""
    folders = tuple(name for name in named if name.endswith("/"))
    filled = {folder for folder in folders if any(file.startswith(folder) for file in files)}
    added = set(named) - set(files) - filled
    dropped = [file for file in set(files) - set(named) if not file.startswith(folders)]
    return not added and all((repo.root / path).is_dir() for path in dropped)  # edits in a submodule are not named


def _was_upgraded(since: float) -> bool:
    """Then the stamps are of other code than what made the briefing."""
    own = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == "cairn"]
    return any(_last_change(Path(module.__file__)) > since for module in own if module.__file__)


def _last_change(path: Path) -> float:
    """For a file that is missing, that of the folder which it would have left."""
    return next(each for each in (path, *path.parents) if os.path.lexists(each)).lstat().st_ctime
