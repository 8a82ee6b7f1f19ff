"""Search results as items."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import text
from cairn.base.errors import CairnError, describe
from cairn.briefing.model import Item
from cairn.context import fulltext, terms
from cairn.context.fulltext import Document, Filters
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory
from cairn.recall import overview
from cairn.workspace import Workspace

_MEMORY_CHARACTERS = 200_000


class Found(NamedTuple):
    item: Item
    snippet: str
    matches: list[tuple[int, int]]
    project: str

    def to_json(self) -> dict[str, Any]:
        return self.item.to_json() | {"snippet": self.snippet, "project": self.project}


def find(workspace: Workspace, query: str, filters: Filters, limit: int) -> list[Found]:
    latest = {}
    for memory in workspace.memories():
        if snapshot := memory.latest():
            latest[memory.agent] = snapshot
        fulltext.set_documents(
            workspace.log, memory.agent, snapshot.tree if snapshot else "", partial(_documents, memory, snapshot)
        )
    found = []
    for _, source in fulltext.search(workspace.log, query, filters, limit):
        shown, matches = terms.snippet(fulltext.text_of(source), query)
        if isinstance(source, Document):
            snapshot = latest[source.agent]
            item = Item(snapshot.id, "memory", f"{source.path}: {shown}", time=snapshot.time, files=(source.path,))
        else:
            item = Item.of(source).flagged(None, None if workspace.log.is_live(source) else "closed or replaced")
        found.append(Found(item, shown, matches, str(workspace.repo.root)))
    return found


def in_all_projects(find_in: Callable[[Workspace], list[Found]], warn: Callable[[str], None]) -> list[Found]:
    """Scores from different indexes do not compare, so the projects take turns, each with its best first."""
    results = []
    for project in overview.projects():
        if project["missing"]:
            warn(f"skipped {project['path']}, which was moved or deleted")
            continue
        try:
            workspace = Workspace(Path(project["path"]), warn)
            results.append(find_in(workspace))
            workspace.log.index.close()
        except (CairnError, OSError) as error:
            warn(f"skipped {project['path']}: {describe(error)}")
    laps = ([found for found in lap if found] for lap in itertools.zip_longest(*results))
    return [found for lap in laps for found in sorted(lap, key=lambda each: -len(each.matches))]


def _documents(memory: Memory, snapshot: Snapshot | None) -> Iterator[Document]:
    for path, entry in memory.files(snapshot).items():
        if (content := text.as_text(memory.repo.objects.blob(entry.oid))) is not None:
            yield Document(memory.agent, path, content[:_MEMORY_CHARACTERS])
