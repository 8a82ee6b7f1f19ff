"""Knowledge: listing it, and reviewing what cairn has found."""

from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.arguments import Names
from cairn.api.opening import Opened
from cairn.base.errors import UsageError
from cairn.base.values import Listing
from cairn.briefing.item import Item

if TYPE_CHECKING:
    from cairn.notes.wording import IsPrivate
    from cairn.recall.knowledge import ReviewEntry
    from cairn.workspace import Workspace


class Knowledge(Opened):
    def knowledge(self, *, files: Names = (), candidates: bool = False, limit: int | None = None) -> Listing[Item]:
        """The standing decisions, rejected approaches, patterns and lessons of every branch, written or quoted."""
        from cairn.briefing.viewpoint import Viewpoint
        from cairn.recall import knowledge

        names, limit = arguments.names(files), arguments.optional_count(limit)
        with self._reading() as workspace:
            paths = [workspace.repo.relative(name) for name in names]
            return Listing(knowledge.listing(Viewpoint(workspace), paths, candidates)[:limit])

    def review(self) -> Listing["ReviewEntry"]:
        """What awaits a verdict: candidates, quoted items, near-duplicates, and notes whose files are gone."""
        from cairn.briefing.viewpoint import Viewpoint
        from cairn.recall import knowledge

        with self._reading() as workspace:
            return Listing(knowledge.to_review(Viewpoint(workspace), privacy(workspace)))

    def review_keep(self, names: Names, *, text: str | None = None) -> Listing[Item]:
        """Make written notes of quoted items or candidates, which the next push shares. `text` rewords one."""
        from cairn.notes import reviewing

        listed, text = _ids(names), arguments.optional_text(text)
        if text is not None and len(listed) > 1:
            raise UsageError("one text cannot reword several items", "keep them one at a time, or join them")
        with self._writing() as workspace:
            kept = reviewing.named(workspace, listed)
            is_private = privacy(workspace)
            return Listing([Item.of(reviewing.keep(workspace, event, text, is_private)) for event in kept])

    def review_drop(self, names: Names) -> Listing[Item]:
        """Drop quoted items or candidates for good, or retire written notes."""
        from cairn.notes import reviewing

        listed = _ids(names)
        with self._writing() as workspace:
            dropped = reviewing.named(workspace, listed)
            for event in dropped:
                reviewing.drop(workspace, event)
            return Listing(map(Item.of, dropped))

    def review_join(self, names: Names, *, text: str | None = None) -> Item:
        """Replace several items with one note, which has `text` or else the words of the newest written one."""
        from cairn.notes import reviewing

        listed, text = _ids(names), arguments.optional_text(text)
        with self._writing() as workspace:
            joined = reviewing.named(workspace, listed)
            if len(joined) < 2:
                raise UsageError("there is nothing to join", "name two or more items")
            return Item.of(reviewing.join(workspace, joined, text, privacy(workspace)))

    def pin(self, name: str) -> Item:
        """Put a note into every briefing, the team's too."""
        from cairn.notes import reviewing

        with self._writing() as workspace:
            return Item.of(reviewing.pin(workspace, arguments.one_id(name))).flagged("pinned")

    def unpin(self, name: str) -> Item:
        """Let a pinned note take its chance with the others again."""
        from cairn.notes import reviewing

        with self._writing() as workspace:
            return Item.of(reviewing.unpin(workspace, arguments.one_id(name)))


def _ids(names: Names) -> list[str]:
    if not (listed := arguments.names(names)):
        raise UsageError("no item is named", "give an id from `cairn review --json`")
    return listed


def privacy(workspace: "Workspace") -> "IsPrivate":
    from cairn.context.private_turns import PrivateTurns
    from cairn.notes import wording
    from cairn.sharing.personal_memory import PersonalMemory

    turns = PrivateTurns(workspace.log, PersonalMemory(workspace).includes)
    return lambda item: any(map(turns.holds, workspace.log.get(wording.sources(item)).values()))
