"""What a turn holds besides its work, and cairn 0.1 passed over.

A later reading must not bring these up beside a request that someone has since forgotten or purged.
"""

from cairn.context.events import Event
from cairn.sessions import pull_requests
from cairn.workspace import Workspace


def is_one(event: Event) -> bool:
    return bool(event.within) or event.kind in ("plan", "approval") or pull_requests.is_link(event)


def is_withdrawn(workspace: Workspace, request: str) -> bool:
    """Whether the event of that id was forgotten or purged."""
    log = workspace.log
    return request in workspace.purged().events or bool(log.ranks([request]) and not log.get([request]))
