"""A commit of the code, with its reasons."""

from cairn.base import clock, masking, text
from cairn.git import provenance
from cairn.git.records import Commit
from cairn.recall import why
from cairn.recall.show.shown import ChangedFile, Shown, ShownCommit
from cairn.workspace import Workspace


def commit(workspace: Workspace, found: Commit) -> Shown:
    changes = provenance.changes(workspace.repo, found)
    shown = ShownCommit(
        id=found.oid,
        time=clock.to_datetime(found.time),
        author=found.author,
        message=masking.clean(found.message),
        changes=tuple(ChangedFile(text.well_formed(path), status) for path, status in changes),
        story=why.of_commit(workspace, found),
    )
    return Shown("commit", shown)
