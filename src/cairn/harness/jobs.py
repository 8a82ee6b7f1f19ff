"""Sessions that run at the same time, each in a worktree of its own, and how their work gets to the gate."""

import contextlib
import socket
from collections.abc import Iterator
from pathlib import Path

from cairn import catchup
from cairn.base.errors import CairnError
from cairn.base.statefile import replace_file
from cairn.clone import config
from cairn.features import listing, progress
from cairn.git import history, landing, refs, side_work, trees
from cairn.git.repo import Repo
from cairn.harness import site as sites
from cairn.harness import stale_locks
from cairn.harness.attempt import Attempt, Fault
from cairn.harness.site import Site
from cairn.install import setup
from cairn.workspace import Workspace

LEFT_THE_BRANCH = Fault("it left the branch or rewrote its history")


def begin(site: Site, attempt: Attempt) -> tuple[Attempt, Path]:
    """The attempt on a branch of its own, and the worktree that has it."""
    attempt, place = attempt._replace(branch=branch_of(attempt.session)), _place(attempt.session)
    site.open.add(attempt, place)
    side_work.add_worktree(site.repo, place, attempt.base, attempt.branch)
    setup.prepare_worktree(site.workspace, place)
    return attempt, place


def branch_of(session: str) -> str:
    return f"harness/{session[:8]}"


def _place(session: str) -> Path:
    """Not under `.git`, where hosts refuse edits, nor in the project, whose tools would find its files."""
    return config.user_data_dir() / "jobs" / session[:8]


@contextlib.contextmanager
def spare_worktree(repo: Repo, commit: str, session: str) -> Iterator[Path]:
    place = _place(session).with_suffix(".spare")
    try:
        side_work.add_worktree(repo, place, commit)
        yield place
    finally:
        side_work.remove_worktree(repo, place)


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def gather(site: Site, job: Attempt, place: Path) -> Attempt:
    """Commit a job's work on its branch, and remove its worktree. Work that cannot be goes to its rescue ref."""
    fault = None
    if (place / ".git").exists():
        with contextlib.closing(Workspace(place, site.workspace.warn)) as workspace:
            fault = _seal(site, job, workspace)
    side_work.remove_worktree(site.repo, place)
    site.workspace.log.index.outdate()
    return job._replace(work=site.repo.tip(f"refs/heads/{job.branch}"), fault=job.fault or fault)


def _seal(site: Site, job: Attempt, workspace: Workspace) -> Fault | None:
    repo = workspace.repo
    stale_locks.clear(repo, site.say)
    catchup.before_writing(workspace)
    site.sifter.take_back_ignored(repo, job.session)
    site.sifter.take_out_strays(repo, job.session)
    fault = misplaced(repo, job.branch, job.base)
    if fault is None:
        try:
            catchup.after_commit(workspace, sites.seal(repo, job.name))
            return None
        except CairnError as error:
            fault = Fault(error.cause)
    site.sifter.take_out_repositories(repo, job.session)
    message = f"Set aside because {fault.reason}"
    landing.save(repo, sites.rescue_ref(job.session), job.branch, job.base, job.base, message)
    return fault


def misplaced(repo: Repo, branch: str, base: str) -> Fault | None:
    """Whether the work is anywhere but on top of `base`, on the branch."""
    if history.checked_out_at(repo, "HEAD") != branch or not history.is_ancestor(repo, base, "HEAD"):
        return LEFT_THE_BRANCH
    if nested := landing.nested_repositories(repo):
        return Fault(f"its work in {nested[0]} is in another repository, which no commit here would hold")
    return None


def rescue(repo: Repo, session: str, base: str, work: str | None) -> None:
    """For work that is not in the run's work tree."""
    ref = sites.rescue_ref(session)
    if work and work != base and repo.tip(ref) is None:
        refs.point(repo, ref, work)


def bring(repo: Repo, work: str) -> Fault | None:
    """Merge work into the run's work tree, uncommitted."""
    if overwritten := side_work.ignored_in_the_way(repo, work):
        return Fault(f"it adds {overwritten[0]}, which would overwrite an ignored file in the run's work tree")
    conflicts = side_work.begin_merge(repo, work)
    # Every session writes to these two, so they are merged by what they mean.
    if others := [path for path in conflicts if path not in (*listing.NAMES, listing.PROGRESS)]:
        side_work.abort_merge(repo)
        return Fault(f"its change to {others[0]} conflicts with what has landed since", verdict="deferred")
    base = history.merge_base(repo, "HEAD", [work]) or "HEAD"
    for path in conflicts:
        replace_file(repo.root / path, trees.file_at(repo, "HEAD", path) or b"")
        if path == listing.PROGRESS:
            progress.extend(repo, progress.added_lines(progress.committed(repo, base), progress.committed(repo, work)))
        else:
            _adopt_new_features(repo, base, work)
        side_work.stage(repo, path)
    return None


def _adopt_new_features(repo: Repo, base: str, work: str) -> None:
    ours, earlier, theirs = listing.load(repo.root), listing.committed(repo, base), listing.committed(repo, work)
    for feature in theirs.features if theirs else ():
        if not ours.with_id(feature.id) and not (earlier and earlier.with_id(feature.id)):
            ours.adopt(feature)
