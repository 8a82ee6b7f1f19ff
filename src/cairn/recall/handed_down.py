"""What a subagent is offered: what its task brings to mind, and what its parent's prompts did."""

from cairn.briefing.item import Item
from cairn.clone import offers
from cairn.context.index import cue_store
from cairn.context.index.cues import Cues
from cairn.recall import related
from cairn.workspace import Workspace


def select(workspace: Workspace, agent: str, session: str, task: str) -> list[Item]:
    """None of it counts as given, since the parent does not see it."""
    if not workspace.config["recall"]:
        return []
    repo = workspace.repo
    asked = related.Prompt(task, branch=repo.branch(), root=str(repo.root))
    earlier = offers.offered(str(repo.state_dir), agent, session)

    def look_up(cues: Cues) -> list[Item]:
        # Unlike its parent, it has not seen the notes that the session wrote.
        found = related.best(related.ranked(cues, asked), known={session}) if task.strip() else []
        return [Item.from_json(offer) for offer in (*found, *cues.items_named(earlier))]

    return cue_store.ask(workspace.log.index, look_up)
