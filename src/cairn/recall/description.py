"""The reasons behind some code as the team may see them, for a pull request."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from cairn.base import clock, values
from cairn.briefing.item import Item
from cairn.context import kinds
from cairn.context.index import findings
from cairn.git import history
from cairn.git.records import Commit
from cairn.recall import description_markdown, outline, stretch, team_view, why
from cairn.recall.description_markdown import Change, Contents
from cairn.recall.outline import Outline
from cairn.recall.tracing import Tracer
from cairn.recall.why import Explanation
from cairn.workspace import Workspace


class Description(NamedTuple):
    markdown: str
    reviewable: int  # the found items that it would hold once `cairn review` has kept them

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def describe(workspace: Workspace, target: str) -> Description:
    workspace.repo.objects.keep_nothing()
    judged = findings.settled(workspace.log.index, clock.FOREVER)
    # Keeping an item shares it whatever `share_sessions` says, unless its turn was private.
    team_view.screen(workspace, with_whole_sessions=True)
    reviewable = [item for item in _items(why.explain(workspace, target)) if _is_unreviewed(item)]
    team_view.screen(workspace)
    explanation = why.explain(workspace, target)
    why.warn_if_cut_off(workspace, explanation)

    oids = {story.commit for story in explanation.commits if story.commit}
    commits = list(history.lookup(workspace.repo, oids).values())
    items = _items(explanation)
    # A commit's message is git's own, but only these commits are known to reach the reader.
    from_messages = [item for item in items if item.quote and not item.session and item.commit in oids]
    written = [item for item in items if not item.quote and item.kind in (*kinds.KNOWLEDGE, "milestone")]
    sources = {reason.item.id for story in explanation.commits for reason in story.reasons}
    kept = [found.id for found in judged if found.marks.quotes in sources or (not found.session and found.head in oids)]
    notes = {item.id: item for item in (*written, *_kept_as(workspace, kept))}

    reverts = [item for item in from_messages if item.kind == "rejected"]
    contents = Contents(
        empty_range=explanation.range if not explanation.commits else None,
        outline=explanation.outline or _outline_of_commits(workspace, explanation, commits),
        notes=[*notes.values(), *reverts],
        changes=_changes(explanation, commits, [item for item in from_messages if item not in reverts]),
        earlier_commits=explanation.omitted_commits,
    )
    return Description(description_markdown.written(contents), len(reviewable))


def _items(explanation: Explanation) -> list[Item]:
    """Those that stand, each once, oldest first."""
    reasons = [reason for story in reversed(explanation.commits) for reason in story.reasons]
    reasons += [*explanation.about_file, *explanation.about_range]
    distinct = {reason.item.id: reason.item for reason in reasons if reason.stands}
    return sorted(distinct.values(), key=lambda item: item.time.timestamp() if item.time else 0)


def _is_unreviewed(item: Item) -> bool:
    return item.quote is not None and item.session is not None


def _kept_as(workspace: Workspace, found_ids: Iterable[str]) -> list[Item]:
    """A kept note is dated when it was kept, which may be long after the commit that it explains."""
    forms = [form for name in found_ids for form in workspace.log.latest_forms(name, clock.FOREVER)]
    return [Item.of(note) for note in workspace.log.get(forms).values() if note.kind in kinds.KNOWLEDGE]


def _outline_of_commits(workspace: Workspace, explanation: Explanation, commits: list[Commit]) -> Outline:
    """The tests and tasks of a commit's time are about all of it, so a file gets only the goals."""
    work = stretch.of_commits(Tracer(workspace), [] if explanation.path else commits)
    return outline.of(workspace, work, [story.goal for story in explanation.commits if story.goal])


def _changes(explanation: Explanation, commits: list[Commit], from_messages: list[Item]) -> list[Change]:
    reverted = tuple(oid for commit in commits for oid in history.reverted_by(commit))
    reasons = {item.commit: item.why for item in from_messages}
    changes = []
    for story in reversed(explanation.commits):
        if story.commit:
            reason = None if story.commit.startswith(reverted) else reasons.get(story.commit)
            changes.append(Change(story.commit, story.subject or "", reason))
    return changes
