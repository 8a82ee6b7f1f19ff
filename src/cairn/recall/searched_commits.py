"""Which commits a search finds: the latest that a branch reaches."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial

from cairn.context.index import commit_messages
from cairn.git import history
from cairn.git.records import Commit
from cairn.git.repo import Repo
from cairn.workspace import Workspace

_MOST = 10_000
# Where no index is kept, every search reads them anew.
_MOST_WITHOUT_AN_INDEX = 2000
_MESSAGE_CHARACTERS = 20_000


def catch_up(workspace: Workspace, recent: Sequence[str]) -> None:
    repo, index = workspace.repo, workspace.log.index
    limit = _MOST if index.is_kept() else _MOST_WITHOUT_AN_INDEX
    # The tips alone would miss a shallow clone that was deepened.
    version = hashlib.sha256(" ".join([*history.code_tips(repo), *recent]).encode()).hexdigest()
    reached = partial(history.reached_ids, repo, history.ALL_CODE, limit)
    commit_messages.set_all(index, version, reached, partial(_masked, repo))


def of_branch(workspace: Workspace, branch: str) -> set[str]:
    """All that the default branch reaches; of another, those that it adds to that."""
    default, default_tips = workspace.default_branch
    without = () if branch == default else default_tips
    return set(history.reached_ids(workspace.repo, history.branch_tips(workspace.repo, branch), _MOST, without))


def _masked(repo: Repo, oids: Sequence[str]) -> Iterator[Commit]:
    if not oids:
        return
    from cairn.base import masking

    for commit in history.lookup(repo, oids).values():
        yield commit._replace(message=masking.clean(commit.message)[:_MESSAGE_CHARACTERS])
