"""Where a briefing is seen from: a branch, a moment, and the code that goes with them."""

from functools import cached_property

from cairn.base import clock
from cairn.context import links
from cairn.context.state import State
from cairn.git import history, worktree
from cairn.git.records import Commit
from cairn.workspace import Workspace

_RECENT_ON_DEFAULT = 5
_MOST_OWN_COMMITS = 1000


class Viewpoint:
    def __init__(
        self,
        workspace: Workspace,
        branch: str | None = None,
        at: str | None = None,
        with_private: bool = True,
        own_session: str | None = None,
    ) -> None:
        self.workspace = workspace
        self.repo = repo = workspace.repo
        self.log = workspace.log
        self.own_session = own_session
        self.at_commit = repo.commit(at) if at else None
        current, moment = repo.branch(), clock.FOREVER
        if self.at_commit:
            moment = links.moment_of(self.log, repo, self.at_commit)
            if branch is None and (recorded := links.snapshot_of(self.log, repo, self.at_commit)):
                branch = recorded.branch
        self.branch = workspace.branch_named(branch)
        self.is_checked_out = self.branch == current and not at
        self.state = State(self.log, self.branch, moment, with_private)

    @property
    def is_default(self) -> bool:
        default = self.workspace.default_branch[0]
        return self.branch == default or default is None

    @cached_property
    def tip(self) -> str | None:
        """The branch's commit, if this clone has its code."""
        if self.at_commit or self.is_checked_out:
            return self.at_commit or self.repo.head()
        return history.branch_tip(self.repo, self.branch) if self.branch else None

    @cached_property
    def code_tips(self) -> list[str]:
        """Where the branch's work is now: on the branch or, once that is merged and gone, where it went."""
        if self.tip:
            return [self.tip]
        merged_into = {event.branch for event in self.state.lineage.merges(self.branch) if event.branch}
        return [tip for name in sorted(merged_into) if (tip := history.branch_tip(self.repo, name))]

    @cached_property
    def own_commits(self) -> list[Commit]:
        """Newest first. The default branch owns all history, so its latest few stand in."""
        if self.tip is None:
            return []
        if self.is_default:
            return history.commits(self.repo, "--no-merges", f"-n{_RECENT_ON_DEFAULT}", self.tip)
        others = self.workspace.default_branch[1]
        return history.commits(self.repo, "--no-merges", f"-n{_MOST_OWN_COMMITS}", self.tip, "--not", *others)

    @cached_property
    def uncommitted(self) -> list[str]:
        return worktree.changed_paths(self.repo) if self.is_checked_out else []
