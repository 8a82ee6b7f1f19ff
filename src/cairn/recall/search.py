"""Search notes, sessions, commit messages and memory, in this project or in all."""

import itertools
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import clock, masking, text
from cairn.briefing import aging
from cairn.briefing.item import Item, with_fate
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.index import fulltext, ranking, terms
from cairn.context.index.filters import Filters
from cairn.context.index.findings import Wanted
from cairn.context.index.fulltext import Document
from cairn.context.query import Query
from cairn.knowledge import standing
from cairn.knowledge.attempts import Attempts
from cairn.memory import naming
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory
from cairn.memory.withheld import Withheld
from cairn.recall import searched_commits
from cairn.workspace import Workspace

_MEMORY_CHARACTERS = 200_000


class Hit(NamedTuple):
    item: Item
    snippet: str
    matches: tuple[tuple[int, int], ...]  # where in the snippet the query's words start and end
    project: Path

    @property
    def id(self) -> str | None:
        return self.item.id

    @property
    def kind(self) -> str:
        return self.item.kind

    @property
    def text(self) -> str:
        return self.item.text

    def to_json(self) -> dict[str, Any]:
        return self.item.to_json() | {"snippet": self.snippet, "project": str(self.project)}


def find(workspace: Workspace, query: str, filters: Filters, limit: int) -> list[Hit]:
    commits = standing.recent_commits(workspace)
    standing.catch_up(workspace, commits)
    snapshots = _index_memories(workspace)
    searched_commits.catch_up(workspace, commits)
    if filters.branch:
        filters = filters._replace(commits=searched_commits.of_branch(workspace, filters.branch))

    def that_stand(rows: list[int]) -> list[Event]:
        return standing.found(workspace, Wanted(commits, rows=rows), filters.with_private)

    ranked = list(ranking.search(workspace.log, query, filters, limit, that_stand))
    knowledge = [source for source, _ in ranked if isinstance(source, Event) and source.kind in kinds.KNOWLEDGE]
    given_up = aging.from_abandoned_branches(Viewpoint(workspace), knowledge) if knowledge else set()
    attempts = Attempts(workspace.log)
    hits = []
    for source, words in ranked:
        if isinstance(source, Event):
            (source,) = workspace.log.index.as_shown([source])
        snippet, matches = terms.snippet(fulltext.text_of(source), words)
        if isinstance(source, Document):
            item = _memory_item(workspace, source, snapshots[source.agent], snippet)
        elif source.kind == "commit":
            recorded = workspace.log.latest(Query(("commit",), key=source.commit))
            item = Item.of(source)._replace(id=recorded.id if recorded else source.commit, why=None)
        elif workspace.log.is_live(source):
            item = Item.of(source)
        else:
            item = Item.of(source).remarked("closed or replaced")
        if item.id in given_up:
            item = aging.as_abandoned(item)
        elif isinstance(source, Event) and source.kind in kinds.REASONS:
            item = with_fate(item, source, attempts)
        hits.append(Hit(item, snippet, tuple(matches), workspace.repo.root))
    return hits


def _memory_item(workspace: Workspace, found: Document, snapshot: Snapshot, snippet: str) -> Item:
    """Its id is the snapshot's, so a remark says how to open the file."""
    memory = workspace.memory(found.agent)
    files = memory.files(snapshot)
    withheld = Withheld(memory, files, lambda path: memory.repo.objects.blob(files[path].oid))
    name = naming.prefix(memory, workspace.memories()) + found.path
    return Item(
        snapshot.id,
        "memory",
        f"{found.path}: {snippet}",
        time=clock.to_datetime(snapshot.time),
        remarks=(f"cairn show {shlex.quote(name)}",),
        files=(found.path,),
        private=withheld.has_any_of(found.path),
    )


def interleaved(by_project: list[list[Hit]]) -> list[Hit]:
    """Scores from different indexes do not compare, so the projects take turns, each with its best first."""
    ranked: list[Hit] = []
    for lap in itertools.zip_longest(*by_project):
        hits = [hit for hit in lap if hit is not None]
        ranked += sorted(hits, key=lambda hit: len(hit.matches), reverse=True)
    return ranked


def _index_memories(workspace: Workspace) -> dict[str, Snapshot]:
    """Make each agent's latest snapshot searchable, and return those."""
    latest = {}
    for memory in workspace.memories():
        snapshot = memory.latest()
        if snapshot:
            latest[memory.agent] = snapshot
        version = snapshot.tree if snapshot else ""
        fulltext.set_documents(workspace.log, memory.agent, version, partial(_documents, memory, snapshot))
    return latest


def _documents(memory: Memory, snapshot: Snapshot | None) -> Iterator[Document]:
    for path, entry in memory.files(snapshot).items():
        content = text.as_text(memory.repo.objects.blob(entry.oid))
        if content is not None:
            yield Document(memory.agent, path, masking.clean(content)[:_MEMORY_CHARACTERS])
