"""Questions about commits, the user's and cairn's, answered by the git executable."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from cairn.base import clock
from cairn.base.errors import LocalDamageError
from cairn.git import process
from cairn.git.locate import SYMBOLIC
from cairn.git.records import Commit
from cairn.git.repo import Repo

_FORMAT = "--format=%x00%H%x00%T%x00%P%x00%an <%ae>%x00%ct%x00%B"
_FIELDS = 6
_ORDERS = {"ancestry": "--topo-order", "authored": "--author-date-order"}
_MOST_PATHS = 1000
_PATH_CHARACTERS = 1024
REVERTS = "This reverts commit"
# With `transport: branches`, cairn's own commits are on a remote's branches too.
ALL_CODE = ("HEAD", "--exclude=cairn/*", "--branches", "--exclude=*/cairn/*", "--remotes")


class ReflogEntry(NamedTuple):
    commit: str
    time: int
    action: str


class DefaultBranch(NamedTuple):
    name: str | None
    tips: list[str]  # local and remote


def commits(
    repo: Repo,
    *tips: str,
    without: Iterable[str] = (),
    limit: int | None = None,
    since: int | None = None,
    until: int | None = None,
    paths: Sequence[str] = (),
    saying: str | None = None,
    merges: bool = True,
    first_parent: bool = False,
    order: Literal["ancestry", "authored"] | None = None,
    oldest_first: bool = False,
) -> list[Commit]:
    """The commits that the tips reach and `without` do not, newest first. A name that is not here is passed over."""
    if not tips:
        return []
    options = []
    if limit is not None:
        options.append(f"--max-count={limit}")
    if since is not None:
        options.append(f"--max-age={since // clock.SECOND}")
    if until is not None:
        options.append(f"--min-age={until // clock.SECOND}")
    if saying is not None:
        options += ["--fixed-strings", f"--grep={saying}"]
    if not merges:
        options.append("--no-merges")
    if first_parent:
        options.append("--first-parent")
    if order:
        options.append(_ORDERS[order])
    if oldest_first:
        options.append("--reverse")
    return _listed(repo, [*tips, *(f"^{name}" for name in without)], options, paths)


def latest_ids(repo: Repo, tips: Sequence[str], limit: int, paths: Sequence[str] = ()) -> list[str]:
    """Without merges."""
    options = ("--ignore-missing", "--no-merges", f"--max-count={limit}")
    return (repo.ask("--literal-pathspecs", "rev-list", *options, *tips, "--", *paths) or "").split() if tips else []


def reached_ids(repo: Repo, tips: Sequence[str], limit: int, without: Sequence[str] = ()) -> list[str]:
    """The latest, merges too."""
    options = ("--ignore-missing", f"--max-count={limit}")
    return (repo.ask("rev-list", *options, *tips, "--not", *without, "--") or "").split() if tips else []


def code_tips(repo: Repo) -> list[str]:
    return (repo.ask("rev-list", "--ignore-missing", "--no-walk", *ALL_CODE, "--") or "").split()


def _listed(repo: Repo, names: Iterable[str], options: Sequence[str], paths: Sequence[str] = ()) -> list[Commit]:
    arguments = ("--no-commit-header", "--encoding=UTF-8", _FORMAT, "--ignore-missing", "--stdin", *options)
    request = os.fsencode(process.lines(names))
    output = repo.run("--literal-pathspecs", "rev-list", *arguments, "--", *paths, stdin=request)
    _, *fields = output.decode(errors="replace").split("\0")
    parsed = []
    for start in range(0, len(fields) - _FIELDS + 1, _FIELDS):
        oid, tree, parents, author, seconds, message = fields[start : start + _FIELDS]
        time = int(seconds or 0) * clock.SECOND
        parsed.append(Commit(oid, tree, tuple(parents.split()), author, time, message.rstrip("\n")))
    return parsed


def one(repo: Repo, oid: str) -> Commit:
    """Through libgit2 if that is loaded already, and otherwise without loading it."""
    if repo.has_loaded_objects:
        return repo.objects.commit(oid)
    if commit := lookup(repo, [oid]).get(oid):
        return commit
    raise LocalDamageError(f"the commit {oid} is missing or damaged in this clone")


def lookup(repo: Repo, oids: Iterable[str]) -> dict[str, Commit]:
    """Those of the commits that this clone has."""
    wanted = sorted(set(oids))
    return {commit.oid: commit for commit in _listed(repo, wanted, ["--no-walk"])} if wanted else {}


def starting_with(repo: Repo, prefix: str) -> list[Commit]:
    """The commits whose ids begin with these hex digits. Git wants at least four."""
    objects = (repo.ask("rev-parse", f"--disambiguate={prefix}") or "").split()
    # A tag's object leads to a commit with another id.
    return [commit for oid, commit in lookup(repo, objects).items() if oid.startswith(prefix)]


def made_between(repo: Repo, start: int, end: int, limit: int) -> list[Commit]:
    """On any branch of the code, newest first."""
    bounds = (f"--max-age={start // clock.SECOND}", f"--min-age={end // clock.SECOND}", f"--max-count={limit}")
    oids = (repo.ask("rev-list", "--ignore-missing", *bounds, *ALL_CODE, "--") or "").split()
    found = lookup(repo, oids)
    return [found[oid] for oid in oids if oid in found]


def subject(commit: Commit) -> str:
    return commit.message.partition("\n")[0]


def shown_subject(commit: Commit) -> str:
    """With its secrets masked and its private spans cut."""
    from cairn.base import masking  # the git hooks load this module, and most have nothing to mask

    return masking.clean(subject(commit))


def reverted_by(commit: Commit) -> list[str]:
    return re.findall(REVERTS + r" ([0-9a-f]{7,40})", commit.message)


def outside(repo: Repo, oids: Iterable[str], *tips: str) -> set[str]:
    """Those of the commits that no tip reaches, in one walk. Commits that this clone lacks count too."""
    wanted = set(oids)
    present = lookup(repo, wanted).keys()
    return (wanted - present) | beyond(repo, present, *tips)


def unpushed(repo: Repo, oids: Collection[str]) -> set[str]:
    """Those of this clone's commits that are on no remote's branch."""
    return beyond(repo, oids, "--remotes")


def beyond(repo: Repo, oids: Collection[str], *tips: str) -> set[str]:
    """As `outside`, for commits that this clone is known to have."""
    if not oids:
        return set()
    unreached = repo.read("rev-list", "--stdin", "--not", *tips, "--", stdin=process.lines(oids))
    return set(oids).intersection(unreached.split())


def merge_base(repo: Repo, commit: str, others: Sequence[str]) -> str | None:
    return repo.ask("merge-base", commit, *others)


def roots(repo: Repo) -> list[str]:
    """The first commits of HEAD's history."""
    return (repo.ask("rev-list", "--max-parents=0", "HEAD", "--") or "").split()


def checked_out_at(repo: Repo, head: str) -> str | None:
    """The branch of a worktree's HEAD, such as `worktrees/NAME/HEAD`."""
    ref = repo.ask("rev-parse", "--symbolic-full-name", head) or ""
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None


def is_ancestor(repo: Repo, ancestor: str, descendant: str) -> bool:
    return repo.ask("merge-base", "--is-ancestor", ancestor, descendant) is not None


def reflog(repo: Repo, ref: str, limit: int | None = None) -> list[ReflogEntry]:
    """A ref's reflog, newest first."""
    arguments = ["log", "-g", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", f"-n{limit or -1}", ref]
    listing = repo.ask(*arguments, "--") or ""
    return [_reflog_entry(line) for line in listing.split("\n") if line]


def _reflog_entry(line: str) -> ReflogEntry:
    """From `OID REF@{SECONDS} ACTION`."""
    oid, selector, action = line.split(" ", 2)
    _, _, seconds = selector.removesuffix("}").rpartition("{")
    return ReflogEntry(oid, int(seconds) * clock.SECOND, action)


def patch_ids(repo: Repo, ranges: Iterable[tuple[str, str | None]]) -> dict[str, str]:
    """The patch id of each commit against the given base, or its parent. Commits with no change have none."""
    request = "".join(f"{commit} {base}\n" if base else f"{commit}\n" for commit, base in ranges)
    if not request:
        return {}
    # No context lines, so that the id survives a change next to the patch.
    options = ("--stdin", "-r", "-p", "-U0", "--root", "--no-renames", "--full-index")
    patches = repo.attempt("diff-tree", *options, stdin=request.encode())
    if patches.returncode:  # a blobless or shallow clone that lacks one side
        return {}
    pairs = (line.split() for line in repo.run("patch-id", "--stable", stdin=patches.stdout).decode().splitlines())
    return {commit: patch for patch, commit in pairs}


def blobs_at(repo: Repo, commit: str, paths: Iterable[str]) -> dict[str, str]:
    """The object id of each path that exists in the commit."""
    wanted = sorted(path for path in set(paths) if is_plain_path(path))[:_MOST_PATHS]
    if not wanted:
        return {}
    listing = repo.ask("--literal-pathspecs", "ls-tree", "-z", commit, "--", *wanted) or ""
    oids = {}
    for row in filter(None, listing.split("\0")):
        header, _, path = row.partition("\t")
        _mode, _kind, oid = header.split()
        oids[path] = oid
    return oids


def is_plain_path(path: str) -> bool:
    """Whether a path from an event stays inside the work tree."""
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        return False
    return "\0" not in path and len(path) < _PATH_CHARACTERS and {"", ".", ".."}.isdisjoint(path.split("/"))


def default_branch(repo: Repo, configured: str | None) -> DefaultBranch:
    """The branch that others are merged into."""
    remotes = sorted(remote_names(repo), key=lambda name: name != "origin")
    names = [configured] if configured else _defaults_of(repo, remotes)
    names += [name for name in ("main", "master", repo.setting("init.defaultbranch"), "trunk") if name]
    for name in names:
        if tips := list(_tips_of(repo, name, remotes)):
            return DefaultBranch(name, list(dict.fromkeys(tips)))
    return DefaultBranch(configured, [])


def branch_tip(repo: Repo, branch: str) -> str | None:
    """A branch's commit here, or else on a remote."""
    return next(_tips_of(repo, branch, remote_names(repo)), None)


def branch_tips(repo: Repo, branch: str) -> list[str]:
    """Here and on each remote."""
    return list(_tips_of(repo, branch, remote_names(repo)))


def _tips_of(repo: Repo, branch: str, remotes: Sequence[str]) -> Iterator[str]:
    """The local one first."""
    if not is_plain_path(branch):
        return
    for place in ("refs/heads", *(f"refs/remotes/{remote}" for remote in remotes)):
        if tip := repo.tip(f"{place}/{branch}"):
            yield tip


def _defaults_of(repo: Repo, remotes: Sequence[str]) -> list[str]:
    branches = []
    for remote in remotes:
        if target := _symbolic_target(repo, f"refs/remotes/{remote}/HEAD"):
            *_, branch = target.split("/", 3)  # refs/remotes/REMOTE/BRANCH
            branches.append(branch)
    return branches


def _symbolic_target(repo: Repo, ref: str) -> str | None:
    if repo.uses_reftable:
        return repo.ask("symbolic-ref", "-q", ref)
    path = repo.common_dir / ref
    content = os.fsdecode(path.read_bytes()) if path.is_file() else ""
    return content.removeprefix(SYMBOLIC).strip() if content.startswith(SYMBOLIC) else None


def fetches_every_branch(repo: Repo) -> bool:
    """A single-branch clone does not, so a branch that it lacks may well exist."""
    refspecs = [repo.setting(f"remote.{remote}.fetch") or "" for remote in remote_names(repo)]
    return all(refspec.removeprefix("+").startswith(("refs/heads/*:", "refs/*:")) for refspec in refspecs)


def remote_names(repo: Repo) -> list[str]:
    prefix, suffix = "remote.", ".url"
    return [key[len(prefix) : -len(suffix)] for key in repo.settings if key.startswith(prefix) and key.endswith(suffix)]
