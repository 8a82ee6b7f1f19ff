"""Saying no: to a time, to a session, or to cairn in this clone."""

from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.opening import Opened
from cairn.base import clock, text
from cairn.base.errors import CairnError, ConsentError

if TYPE_CHECKING:
    from cairn.api.outcomes.control import ForgottenSession, Pause, Uninstalled
    from cairn.context.events import Event

_NOT_REACHED = (
    "The host's own transcript stays, and so do the session's commits.",
    "Memory files that it wrote stay too; `cairn forget --memory PATH --purge` removes one.",
)


class Control(Opened):
    def pause(self) -> "Pause":
        """Record nothing in this clone until `unpause`. That time is never captured afterwards either."""
        from cairn.api.outcomes.control import Pause
        from cairn.clone import pauses
        from cairn.install import pausing

        with self._workspace() as workspace:
            was_recording = not workspace.silence.is_paused()
            if was_recording:
                pausing.begin(workspace)
            return Pause(True, was_recording, clock.to_datetime(pauses.paused_since(workspace.silence) or 0))

    def unpause(self) -> "Pause":
        """Record again. Memory files that were written meanwhile are held back until they are released."""
        from cairn.api.outcomes.control import Pause
        from cairn.clone import pauses
        from cairn.install import pausing

        with self._workspace() as workspace:
            since = pauses.paused_since(workspace.silence)
            if since is None:
                return Pause(False, False, None)
            return Pause(False, True, clock.to_datetime(since), tuple(pausing.end(workspace)))

    def forget_session(self, session: str, *, purge: bool = False, yes: bool = False) -> "ForgottenSession":
        """Hide all of a session, and record no more of it. With `purge`, remove it from all history, for good."""
        from cairn.api.outcomes.control import ForgottenSession
        from cairn.api.outcomes.forgetting import AFTER_PURGE
        from cairn.briefing.item import Item
        from cairn.notes import revising
        from cairn.purge import whole_session

        with self._writing() as workspace:
            session = whole_session.named(workspace, arguments.one_id(session))
            if purge:
                found = whole_session.plan(workspace, session).events
                written = [event for event in found if event.text and not event.captured]
                listed = (
                    f"{note.kind} {note.short_id}: {text.clip(text.one_line(note.text), 200)}" for note in written
                )
                cause = f"this removes the {text.count(len(found), 'event')} of session {session} from all history"
                self._confirm(ConsentError(f"{cause}, for good", tuple(listed)), yes)
            with workspace.locked():  # so that no catch-up adds to it in between
                whole_session.stop_recording(workspace, session)
                workspace.log.index.outdate()
                planned = whole_session.plan(workspace, session)
                mended: list[Event] = []
                for mending in planned.mendings:
                    mended += revising.with_words_of(workspace, mending.last, mending.words, mending.edit_of)
                (whole_session.purge if purge else whole_session.hide)(workspace, session, planned, mended)
            found = planned.events
            notes = sum(bool(event.text) and not event.captured for event in found)
            advice = (*_NOT_REACHED, *AFTER_PURGE) if purge else _NOT_REACHED
            closed, doubtful = tuple(map(Item.of, planned.closed)), tuple(map(Item.of, planned.doubtful))
            unmended = tuple(map(Item.of, planned.unmended))
            return ForgottenSession(session, purge, len(found), notes, advice, closed, doubtful, unmended)

    def uninstall(self, *, data: bool = False, yes: bool = False) -> "Uninstalled":
        """Take out all that cairn installed. With `data`, also delete its refs, state and backup, for good."""
        from cairn import catchup
        from cairn.api.outcomes.control import Uninstalled
        from cairn.install import leaving, setup
        from cairn.recall import projects

        with self._workspace() as workspace:
            if not data:
                return Uninstalled(tuple(setup.remove(workspace)), False)
            with catchup.tolerated(workspace, "cannot catch up"):
                catchup.before_reading(workspace)
            only_here = tuple(leaving.only_here(workspace))
            cause = "this deletes cairn's notes, snapshots, settings and backup of this clone, for good"
            self._confirm(ConsentError(cause, only_here), yes)
            steps = tuple(setup.remove(workspace))
            for step in steps:
                if step.failed:  # the state has the originals that another try needs
                    raise CairnError(f"no data was deleted, because {step.outcome}", step.advice or "mend that first")
            leaving.delete_data(workspace)
            projects.forget(workspace)
            return Uninstalled(steps, True, only_here)
