"""Listing tasks, and changing notes that are already written."""

from cairn.api import arguments
from cairn.api.opening import Opened
from cairn.base.errors import UsageError
from cairn.base.values import Listing
from cairn.briefing.item import Item


class Revising(Opened):
    def tasks(self, *, all_branches: bool = False, mine: bool = False) -> Listing[Item]:
        """The open tasks: those assigned to you, then this branch's. `mine` leaves out other people's."""
        from cairn.briefing.viewpoint import Viewpoint
        from cairn.recall import tasks

        with self._reading() as workspace:
            return Listing(tasks.listing(Viewpoint(workspace), all_branches, mine))

    def edit(self, name: str, text: str | None = None, *, to: str | None = None, unassign: bool = False) -> Item:
        """Reword a note, or change whom a task or a message is for. Its old id leads to the result."""
        from cairn.notes import revising

        name, text, to = _name(name), arguments.optional_text(text), arguments.optional_text(to)
        if to and unassign:
            raise UsageError("a task cannot be both assigned and unassigned", "give one of the two")
        if text is None and not to and not unassign:
            raise UsageError("there is nothing to change", "give the new text, or whom it is for")
        with self._writing() as workspace:
            return Item.of(revising.edit(workspace, name, text, to, unassign))

    def reopen(self, name: str) -> Item:
        """Open a closed task or message again, given its id, the id of what closed it, or a checkpoint's key."""
        from cairn.notes import revising

        name = _name(name)
        with self._writing() as workspace:
            return Item.of(revising.reopen(workspace, name))

    def undo_forget(self, name: str) -> Item:
        """Bring back a note that was hidden or retired, for the team too. What was purged cannot come back."""
        from cairn.notes import unhiding

        name = _name(name)
        with self._writing() as workspace:
            return Item.of(unhiding.bring_back(workspace, name))


def _name(given: str) -> str:
    return arguments.words(arguments.one_id(given))
