"""How the reading of all transcripts stands, by their bookmarks."""

import os
from collections.abc import Iterator
from pathlib import Path

from cairn.sessions import bookmarks, contents, unhooked, unrecorded
from cairn.workspace import Workspace

# How many records in a row may not be understood before `doctor` says so: with none understood yet, and after some.
_STRANGE_AT_FIRST = 3
_STRANGE_LATER = 200


def offsets(workspace: Workspace) -> dict[tuple[str, str], int]:
    """How far each transcript has been read, by agent and path."""
    return {(bookmark.agent, bookmark.path): bookmark.offset for bookmark in bookmarks.read_all(workspace.repo)}


def unhooked_sessions(workspace: Workspace) -> set[str]:
    """Those of which something was left out, because it was said without hooks."""
    return {
        str(bookmark.context.get("session"))
        for bookmark in bookmarks.read_all(workspace.repo)
        if unhooked.has_left_out(bookmark.context)
        and not unrecorded.has_left_out(bookmark.context)
        and contents.exists(Path(bookmark.path))
    }


def problems(workspace: Workspace) -> Iterator[str]:
    """Transcripts that grow while nothing in them is understood, which is what a host's new format looks like."""
    for bookmark in bookmarks.read_all(workspace.repo):
        too_many = _STRANGE_LATER if bookmark.understood else _STRANGE_AT_FIRST
        if bookmark.since_understood >= too_many and os.path.exists(bookmark.path):
            yield f"{bookmark.path} has grown by {bookmark.since_understood:,} records that cairn does not understand"
