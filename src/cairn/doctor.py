"""Health checks, and the repairs that cannot lose anything."""

import os
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from cairn import clock, hosts, spool, text
from cairn.capture import backup, catchup, setup, transcripts
from cairn.context.log import Query
from cairn.errors import BusyError, CairnError, describe
from cairn.git import history, hooks, refs, transport
from cairn.git.records import split_trailers
from cairn.memory import directory
from cairn.sharing import remote as remotes
from cairn.workspace import Workspace


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "fixed", "warning", "error"]
    text: str
    hint: str | None = None


def examine(workspace: Workspace, fix: bool) -> list[Finding]:
    checks: dict[str, Callable[[Workspace, bool], Iterator[Finding]]] = {
        "config": _config,
        "locks": _locks,
        "refs": _refs,
        "index": _index,
        "catch-up": _catch_up,
        "hooks": _hooks,
        "memory": _memory,
        "remotes": _remotes,
        "backup": _backup,
        "problems": _problems,
    }
    findings: list[Finding] = []
    for name, check in checks.items():
        try:
            findings.extend(check(workspace, fix))
        except (CairnError, OSError) as caught:
            error = describe(caught)
            findings.append(Finding(name, "error", error.cause, error.hint))
    return findings


def _config(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    yield Finding("config", "ok", f"readable; the briefing's budget is {workspace.config['budget']:,} bytes")


def _locks(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    stale = refs.stale_locks(workspace.repo)
    if fix:
        refs.remove_stale_locks(workspace.repo)
    for lock in stale:
        yield _repairable("locks", f"{lock} was left by a killed process, and breaks `git gc`", fix)
    try:
        if workspace.in_use and workspace.writable:
            with workspace.locked(1):
                pass
    except BusyError:
        yield Finding("locks", "warning", "a cairn process holds this clone's lock", "wait for it to end")
    else:
        yield from () if stale else [Finding("locks", "ok", "none held")]


def _refs(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    repo = workspace.repo
    for path in refs.unreadable(repo):
        if fix:
            refs.set_aside(repo, path)
        finding = _repairable("refs", f"{path} names no readable commit", fix)
        yield (
            finding._replace(hint="set aside; `cairn import backup` and `cairn pull` bring its data back")
            if fix
            else finding
        )
    tips = repo.refs(refs.CONTEXT, refs.MEMORY, refs.TOMBSTONES)
    for name in repo.foreign_refs(refs.ROOT):
        yield Finding("refs", "error", f"{name} is not a commit", f"remove it with `git update-ref -d {name}`")
    for name, commit in tips.items():
        split_trailers(history.lookup(repo, [commit])[commit].message, name)
    if tips:
        repo.run("rev-list", "--objects", "--quiet", *tips)
    yield Finding("refs", "ok", f"{text.count(len(tips), 'ref')}, with all their objects" if tips else "none yet")


def _index(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    index = workspace.log.index
    if index.rows("PRAGMA quick_check")[0][0] != "ok":
        if fix:
            index.delete()
        yield _repairable("index", "the index is damaged", fix)
    else:
        yield Finding("index", "ok", f"{text.count(workspace.log.count(Query()), 'event')}, in step with the log")


def _catch_up(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    if not workspace.writable:
        yield Finding("catch-up", "warning", ".git is read-only here", "notes are queued until a run can write")
    elif workspace.in_use:
        try:
            catchup.run(workspace, wait=1)
        except BusyError:
            return
        yield Finding("catch-up", "ok", "nothing is waiting")
    for problem in transcripts.problems(workspace):
        yield Finding("transcripts", "warning", problem, "the host's format may have changed; upgrade cairn")


def _hooks(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    repo, wanted = workspace.repo, workspace.state("hooks").read()
    fired = spool.fired(str(repo.state_dir))
    place = hooks.directory(repo)
    files = {"git": [place / name for name in hooks.installed(repo)]} | {
        name: hosts.host(name).hook_files(repo) for name in hosts.NAMES
    }
    if not wanted and not any(files.values()):
        yield Finding("hooks", "warning", "none installed", "run `cairn init`")
    for name, paths in files.items():
        gone = [program for path in paths for program in setup.programs_in(path) if not os.access(program, os.X_OK)]
        if gone or (wanted.get(name) and not paths):
            steps = setup.reinstall(workspace, name) if fix else []
            cause = f"{name}'s hooks call {gone[0]}, which is gone" if gone else f"{name}'s hooks are no longer there"
            failed = next((step for step in steps if step.failed), None)
            yield (
                Finding("hooks", "error", failed.outcome, failed.advice) if failed else _repairable("hooks", cause, fix)
            )
        elif name in fired:
            yield Finding("hooks", "ok", f"{name}: last fired {clock.age(fired[name])}")
        elif paths:
            hint = (
                "it fires at the next commit"
                if name == "git"
                else "start a session here; if you have, check that the agent trusts these hooks"
            )
            yield Finding("hooks", "warning", f"{name}: installed, but has never fired", hint)


def _memory(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    for memory in workspace.memories():
        latest = memory.latest()
        if not memory.place or not (latest or memory.agent == "claude"):
            continue
        files = directory.scan(memory.directory).files
        if memory.place.switched_off_by:
            yield Finding("memory", "warning", f"{memory.place.switched_off_by} switches {memory.agent}'s memory off")
        if latest and latest.files and not files:
            if fix:
                memory.fill()
            yield _repairable(
                "memory", f"{memory.directory} is empty, and snapshot {latest.id[:7]} is not", fix, "warning"
            )
        else:
            last = f"last snapshot {clock.age(latest.time)}" if latest else "no snapshot yet"
            yield Finding("memory", "ok", f"{text.count(len(files), 'file')} in {memory.directory}; {last}")


def _remotes(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    has_team = history.remote_names(workspace.repo) or workspace.config["remote"]
    for personal in (False, True):
        if workspace.config["personal_remote"] if personal else has_team:
            remote = remotes.choose(workspace, None, personal)
            state = remote.state(workspace).read()
            times = ((verb, state.get(f"{verb}_at")) for verb in ("pushed", "pulled"))
            last = ", ".join(
                f"{verb} {clock.age(at)}" if isinstance(at, int) else f"never {verb}" for verb, at in times
            )
            if transport.probe(workspace.repo, remote.address, remote.prefix) is None:
                yield Finding(
                    "remotes", "warning", f"{remote.label} does not answer; {last}", "check it with `git ls-remote`"
                )
            else:
                yield Finding("remotes", "ok", f"{remote.label}: {last}")


def _backup(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    if fix:
        backup.mirror(workspace)
    own_id = workspace.state("backup").read().get("id")
    own = next((each for each in backup.everything() if each.path.stem == own_id), None)
    yield Finding("backup", "ok", f"{own.path}, from {clock.age(own.time)}" if own else "none yet")
    for other in backup.matching(workspace):
        if not os.path.exists(other.clone):
            hint = f"`cairn import backup {other.path.stem}` adopts it"
            yield Finding("backup", "ok", f"{other.path} is of {other.clone}, which is gone", hint)


def _problems(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    paths = [workspace.repo.state_dir / name for name in (f"{spool.PROBLEMS}.old", spool.PROBLEMS)]
    lines = [line for path in paths if path.exists() for line in path.read_text("utf-8", "replace").splitlines()]
    latest = {line.partition(" ")[2]: line for line in lines}
    for line in sorted(latest.values())[-5:]:
        yield Finding("problems", "warning", line, None if fix else "`cairn doctor --fix` clears this log")
    for path in paths if fix else ():
        path.unlink(missing_ok=True)


def _repairable(check: str, cause: str, fixed: bool, status: Literal["warning", "error"] = "error") -> Finding:
    return Finding(check, "fixed", cause) if fixed else Finding(check, status, cause, "run `cairn doctor --fix`")
