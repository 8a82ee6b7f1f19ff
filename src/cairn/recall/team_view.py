"""Reading the log as the team would after a push."""

from cairn.sharing import event_filter, rules
from cairn.sharing.personal_memory import PersonalMemory
from cairn.workspace import Workspace


def screen(workspace: Workspace, with_whole_sessions: bool = False) -> None:
    """From here on, every event that is read passes through the filter that `push` uses."""
    rules.include_default_branch(workspace)
    share = "full" if with_whole_sessions else workspace.config["share_sessions"]
    for_the_team = event_filter.Filter(workspace.log, share, False, PersonalMemory(workspace).includes)
    workspace.log.index.ignore_private_endings()
    workspace.log.index.screen = for_the_team.outgoing
