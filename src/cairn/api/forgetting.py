"""Hiding and purging."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.opening import Opened
from cairn.base import ids, text
from cairn.base.errors import CairnError, ConsentError, NotFoundError
from cairn.base.people import name_of
from cairn.briefing.item import Item, items

if TYPE_CHECKING:
    from cairn.api.outcomes.forgetting import Forgotten
    from cairn.context.events import Event
    from cairn.memory.store import Memory
    from cairn.purge.forgetting import FilePurge
    from cairn.workspace import Workspace


class Forgetting(Opened):
    def forget(self, name: str, *, purge: bool = False, yes: bool = False) -> "Forgotten":
        """Hide a note. With `purge`, remove it from all history, here and in every clone, for good."""
        from cairn.api.outcomes.forgetting import Forgotten
        from cairn.purge import forgetting

        with self._writing() as workspace:
            note = _note_to_forget(workspace, arguments.one_id(name))
            if note.grade:
                return _forget_finding(workspace, note, purge)
            subject = f"the {note.kind} note {note.short_id}"
            if not purge:
                others = tuple(map(Item.of, forgetting.hide(workspace, note)))
                return Forgotten(note.id, None, False, subject, also_hidden=others)
            notes = forgetting.with_copies(workspace, note)
            copies = f" and {text.count(len(notes) - 1, 'note')} made from it" if len(notes) > 1 else ""
            listed = tuple(map(_note_line, items(workspace.log, notes)))
            self._confirm(ConsentError(f"this removes {subject}{copies} from all history, for good", listed), yes)
            twins = tuple(map(Item.of, forgetting.twins(workspace, notes)))
            forgetting.purge_notes(workspace, notes)
            commit = note.commit if note.kind == "commit" else None
            return Forgotten(note.id, None, True, subject, commit=commit, twins=twins)

    def purge_memory(self, file: str, *, agent: str = "claude", yes: bool = False) -> "Forgotten":
        """Remove a memory file from all history, for good. `yes` does not cover files that are like it; `ask` can."""
        from cairn.api.outcomes.forgetting import Forgotten, Lookalike
        from cairn.purge import forgetting

        arguments.check_names(file)
        with self._writing() as workspace:
            memory = workspace.memory(agent)
            path = memory.relative(file)
            purges = self._agreed_purges(memory, path, yes)
            outcome = forgetting.purge_files(workspace, purges)
            return Forgotten(
                id=None,
                path=path,
                purged=True,
                subject=", ".join(map(_subject, purges)),
                paths=tuple(purge.path for purge in purges),
                index_lines=tuple(line for purge in purges for line in purge.index_entries),
                lookalikes=tuple(map(Lookalike.of, outcome.lookalikes)),
            )

    def _agreed_purges(self, memory: "Memory", path: str, yes: bool) -> list["FilePurge"]:
        from cairn.purge import forgetting

        planner = forgetting.Planner(memory)
        named = planner.plan(path)
        lookalikes = planner.lookalikes(named)
        staying = [f"not removed without its own consent: {file.path}, which {file.likeness}" for file in lookalikes]
        cause = f"this removes {_subject(named)} from the memory and all history, for good"
        self._confirm(ConsentError(cause, (*_listing(named), *staying)), yes)
        agreed = [named]
        if self._ask and not yes:
            for file in lookalikes:
                other, likeness = planner.plan(file.path), f"{file.path} {file.likeness}"
                if self._ask(ConsentError(likeness, tuple(_listing(other)), question=f"{likeness}. Purge it too?")):
                    agreed.append(other)
        return agreed


def _note_to_forget(workspace: "Workspace", name: str) -> "Event":
    from cairn.knowledge import standing

    try:
        return workspace.log.find(name, with_forgotten=True)
    except NotFoundError:
        return standing.find(workspace, name)


def _forget_finding(workspace: "Workspace", finding: "Event", purge: bool) -> "Forgotten":
    """Its words are its source's, so only a purge of that removes them."""
    from cairn.api.outcomes.forgetting import Forgotten
    from cairn.notes import reviewing

    subject = f"the {finding.grade} {finding.kind} {finding.short_id}"
    if purge and (source := finding.marks.quotes):
        name = ids.short(workspace.log.index.marked(source))
        raise CairnError(f"{subject} only quotes {name}", f"run `cairn forget {name} --purge`")
    if purge:
        raise CairnError(f"{subject} only quotes a commit's message", "reword the commit with git")
    reviewing.drop(workspace, finding)
    return Forgotten(finding.id, None, False, subject)


def _note_line(item: Item) -> str:
    return f"{item.kind} {item.short_id}: {text.clip(text.one_line(item.text), 200)}"


def _subject(purge: "FilePurge") -> str:
    return f"{text.count(purge.versions.total(), 'version')} of {purge.path}"


def _listing(purge: "FilePurge") -> Iterator[str]:
    for author, number in purge.versions.items():
        yield f"{purge.path}: {text.count(number, 'version')} by {name_of(author)}"
    for entry in purge.index_entries:
        yield f"its index line: {text.one_line(entry)}"
