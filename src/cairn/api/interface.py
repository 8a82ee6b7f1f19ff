"""The class that puts the API's parts together."""

from cairn.api.backlog import Backlog
from cairn.api.control import Control
from cairn.api.distilling import Distilling
from cairn.api.everywhere import Everywhere
from cairn.api.forgetting import Forgetting
from cairn.api.harness import Harness
from cairn.api.harness_status import HarnessWatch
from cairn.api.knowledge import Knowledge
from cairn.api.memory import MemoryHistory
from cairn.api.notes import Notes
from cairn.api.recall import Recall
from cairn.api.revising import Revising
from cairn.api.sharing import Sharing
from cairn.api.transfer import Transfer
from cairn.api.upkeep import Upkeep


class Cairn(
    Notes,
    Revising,
    Recall,
    Knowledge,
    Distilling,
    MemoryHistory,
    Sharing,
    Forgetting,
    Backlog,
    Harness,
    HarnessWatch,
    Transfer,
    Upkeep,
    Control,
    Everywhere,
):
    """One repository's notes and memory, with a method for each command. Get one with `Cairn.open()`.

    Results are immutable and have `to_json()`. Failures are `CairnError`s. Nothing prints or prompts.
    """
