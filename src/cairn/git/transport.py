"""Fetch and push through the git executable, which knows the user's credentials, URL rewrites and ssh settings."""

import os
import re
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cairn.base import patterns
from cairn.base.errors import CairnError
from cairn.git import process
from cairn.git.repo import Repo

_RACE = patterns.lazy(
    r"stale info|fetch first|non-fast-forward|cannot lock ref|failed to (update ref|lock)|incorrect old"
)
_ATOMIC_RACE = patterns.lazy(r"reference already exists|but expected|reference does not exist")
_FORBIDDEN = patterns.lazy(r"HTTP 403|error: 403")  # as a proxy refuses a ref
_OWN_FILES = {"GIT_ALLOW_PROTOCOL": "file"}
_PROBE_SECONDS = 5
_UNATTENDED_SECONDS = 120


class Update(NamedTuple):
    expected: str | None
    commit: str


class Urls(NamedTuple):
    fetch: str
    push: list[str]


class RemoteMovedError(Exception):
    """Someone else pushed after our fetch."""


class RejectedError(CairnError):
    pass


def fetch(
    repo: Repo, remote: str, source: str, destination: str, trusted: bool = False, store: Path | None = None
) -> None:
    """Make the refs under `destination` mirror the remote's under `source`, and touch nothing else.

    The objects go into `store`, if that is given, and not into the repository's own.
    """
    environment = dict(_OWN_FILES) if trusted else {}
    if store:
        environment["GIT_OBJECT_DIRECTORY"] = str(store)
    result = _call(
        repo,
        remote,
        *("-c", "maintenance.auto=false", "-c", "gc.auto=0", "-c", "fetch.writeCommitGraph=false"),
        *("-c", "fetch.pruneTags=false", "-c", "core.hooksPath=/dev/null", "-c", "fetch.fsckObjects=true"),
        *("fetch", "--quiet", "--prune", "--no-filter", "--no-tags", "--no-write-fetch-head", "--refmap="),
        # Offering only what was fetched before spares a walk through the code's history.
        *("--no-recurse-submodules", f"--negotiation-tip={destination}*"),
        *("--end-of-options", remote, f"+{source}*:{destination}*"),
        env=environment,
    )
    if result.returncode:
        reason = process.complaint(result)
        if b"corruption on the remote side" in result.stderr:
            raise CairnError(
                f"{shown(remote)} could not send its data, and may be damaged ({shown(reason)})",
                "nothing was taken; ask its owner to run `git fsck` there",
            )
        if "fsck" in result.stderr.decode(errors="replace") or ": bad" in reason or "hasDot" in reason:
            raise CairnError(f"{shown(remote)} sent malformed data ({reason})", "nothing was taken; tell its owner")
        raise _unreachable(remote, reason)


def fetch_head(copy: Repo, remote: str, largest_file: int) -> str | None:
    """Only the latest commit of the remote's default branch, into a scratch repository. None if it has none."""
    options = (
        "--quiet",
        "--depth=1",
        f"--filter=blob:limit={largest_file + 1}",
        "--no-tags",
        "--no-recurse-submodules",
    )
    result = _call(
        copy, remote, "-c", "core.hooksPath=/dev/null", "fetch", *options, "--end-of-options", remote, "HEAD"
    )
    if result.returncode and b"couldn't find remote ref" not in result.stderr:
        raise _unreachable(remote, process.complaint(result))
    return None if result.returncode else copy.find_commit("FETCH_HEAD")


def has_refs(repo: Repo, remote: str, prefix: str) -> bool:
    """Asking only for branches spares a forge from listing every pull request."""
    scope = "--heads" if prefix.startswith("refs/heads/") else "--refs"
    result = _call(repo, remote, "ls-remote", scope, "--end-of-options", remote, f"{prefix}*")
    if result.returncode:
        raise _unreachable(remote, process.complaint(result))
    return f"\t{prefix}".encode() in result.stdout


def _unreachable(remote: str, reason: str) -> CairnError:
    return CairnError(f"cannot fetch from {shown(remote)} ({shown(reason)})", "check the address and your access to it")


def _call(
    repo: Repo, remote: str, *arguments: str, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run a git command that goes to the remote."""
    seconds = None
    if repo.unattended_until is not None:
        seconds = max(0.01, min(_UNATTENDED_SECONDS, repo.unattended_until - time.monotonic()))
    try:
        return process.attempt(repo.root, *arguments, env=env, unattended_seconds=seconds)
    except subprocess.TimeoutExpired:
        raise CairnError(
            f"{shown(remote)} did not answer in time",
            "check the network, or run the command yourself",
        ) from None


def copy_refs(repo: Repo, destination: Path, tips: Mapping[str, str], force: bool) -> bool:
    """Into a repository of cairn's own on this machine. False if that would lose any of its history."""
    # The plumbing command, so that none of the user's push settings, URL rewrites or hooks applies.
    receiver = "git -c core.hooksPath=/dev/null -c gc.autoDetach=false -c receive.shallowUpdate=true receive-pack"
    forced = "+" if force else ""
    specs = (f"{forced}{commit}:{ref}" for ref, commit in tips.items())
    arguments = ("send-pack", "--thin", "--no-signed", f"--receive-pack={receiver}", str(destination), *specs)
    result = process.attempt(repo.root, *arguments, env=_OWN_FILES)
    if result.returncode and not re.search(rb"non-fast-forward|fetch first", result.stderr):
        raise CairnError(
            f"cannot write to {destination} ({process.complaint(result)})", "check its permissions and free space"
        )
    return not result.returncode


def probe(repo: Repo, remote: str, prefix: str) -> bool | None:
    """Whether a remote has refs under the prefix, or None if it does not answer soon and without asking anything."""
    arguments = ("ls-remote", "--end-of-options", remote, f"{prefix}*")
    try:
        result = process.attempt(repo.root, *arguments, unattended_seconds=_PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        return None
    return None if result.returncode else bool(result.stdout)


def tips(repo: Repo, remote: str, prefix: str) -> dict[str, str] | None:
    """A remote's refs by their names under the prefix, without fetching them. None if it does not answer."""
    result = _call(repo, remote, "ls-remote", "--refs", "--end-of-options", remote, f"{prefix}*")
    if result.returncode:
        return None
    rows = (line.split("\t") for line in os.fsdecode(result.stdout).splitlines())
    return {ref.removeprefix(prefix): oid for oid, ref in rows if ref.startswith(prefix)}


def push(repo: Repo, remote: str, updates: Mapping[str, Update]) -> None:
    """Move all of the remote's refs or none, each only from the commit that we fetched."""
    leases = [f"--force-with-lease={ref}:{update.expected or ''}" for ref, update in updates.items()]
    # The user's pre-push hook, tags, submodules and push options (such as "open a merge request") are about code.
    options = ["push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", *leases]
    options.append("--no-signed")
    target = ["--end-of-options", remote, *(f"{update.commit}:{ref}" for ref, update in updates.items())]
    settings = ["-c", "push.pushOption=", "-c", "push.negotiate=false"]
    # Full batches of the log have too little in common to repay the search for deltas, which is most of git's time.
    settings += ["-c", "core.bigFileThreshold=512k"]
    if repo.setting(f"remote.{remote}.mirror"):
        settings += ["-c", f"remote.{remote}.mirror=false"]
    result = _call(repo, remote, *settings, *options, "--atomic", *target)
    if b"does not support --atomic" in result.stderr:
        result = _call(repo, remote, *settings, *options, *target)
    if not result.returncode:
        return
    said = (result.stdout + result.stderr).decode(errors="replace")
    if _RACE.search(said) or _ATOMIC_RACE.search(said):
        raise RemoteMovedError(shown(process.complaint(result)))
    if refusals := re.findall(r"^!\t.*\((.*)\)$", said, re.MULTILINE):
        remarks = [line.strip() for line in re.findall(r"^remote: (.*\S.*)$", said, re.MULTILINE)]
        # The other refs of an atomic push are refused only because one was.
        causes = [refusal for refusal in refusals if "atomic" not in refusal]
        reason, *_ = remarks or causes or refusals
        raise RejectedError(f"{shown(remote)} rejected the push ({reason})", "check your access to it")
    failure = RejectedError if _FORBIDDEN.search(said) else CairnError
    raise failure(
        f"cannot push to {shown(remote)} ({shown(process.complaint(result))})", "check your access and push again"
    )


def urls(repo: Repo, remote: str) -> Urls:
    """Where a remote is fetched from and pushed to, after git's rewrites."""
    fetched = repo.read("ls-remote", "--get-url", "--end-of-options", remote)
    pushed = repo.ask("remote", "get-url", "--push", "--all", "--", remote)
    return Urls(fetched, (pushed or fetched).split("\n"))


def address_from_anywhere(repo: Repo, remote: str) -> str:
    """For a command that runs in another directory."""
    url, _ = urls(repo, remote)
    is_path = any((repo.root / spelling).exists() for spelling in (url, f"{url}.git"))
    return str(repo.root / url) if is_path and not Path(url).is_absolute() else remote


def place_of(repo: Repo, url: str) -> str:
    """An address with the differences of spelling and protocol taken out."""
    if network := re.match(r"(?!file:)(?:[\w+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/]*@)?([^/:]+):)(.*)", url):
        url_host, scp_host, path = network.groups()
        place = f"{url_host or scp_host}/{path.strip('/')}".lower()
    else:
        place = os.path.realpath(repo.root / url.removeprefix("file://"))
    return place.removesuffix(".git").rstrip("/")


def shown(address: str) -> str:
    """An address without the credentials that a URL can hold."""
    return re.sub(r"://[^/\s]*@", "://", address)
