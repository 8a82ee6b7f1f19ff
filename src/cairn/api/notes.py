"""Writing notes, and reading sessions and commits into the log."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cairn.api import arguments, knowledge, vocabulary
from cairn.api.arguments import Names
from cairn.api.opening import Opened, Progress, ignore
from cairn.base.errors import CairnError, ConsentError, UsageError
from cairn.base.text import count
from cairn.base.values import Listing
from cairn.briefing.item import Item

if TYPE_CHECKING:
    from cairn.api.outcomes.notes import Committed, ContextDifference, ContextRestore, SessionsRead


class Notes(Opened):
    def note(
        self,
        kind: str,
        text: str,
        *,
        why: str | None = None,
        files: Names = (),
        replaces: str | None = None,
        to: str | None = None,
        private: bool = False,
    ) -> Item:
        """Record a note. Only knowledge takes `replaces`, and a task or a message `to`.

        For `done`, the text names a task.
        """
        from cairn.context import kinds
        from cairn.notes import writing

        kind = arguments.choice(kind, "kind", vocabulary.NOTE_KINDS)
        if replaces and kind not in kinds.KNOWLEDGE:
            raise UsageError(f"a {kind} note replaces nothing", f"use one of {', '.join(kinds.KNOWLEDGE)}")
        if arguments.optional_text(to) and kind not in (*kinds.TASKS, "message"):
            raise UsageError(f"a {kind} note has no addressee", "write a message or a task")
        if kind == "done":
            if why or files:
                self._on_warning("closing a task keeps no reason and no files; write a note of its own for those")
            return self.done(text, private=private)
        paths = arguments.names(files)
        with self._writing() as workspace:
            is_private = knowledge.privacy(workspace) if replaces else None
            note = writing.write(
                workspace,
                kind,
                text,
                why=why,
                files=paths,
                replaces=replaces,
                to=to,
                private=private,
                is_private=is_private,
            )
            return Item.of(note)

    def clear_goal(self, *, private: bool = False) -> Item:
        """Leave the branch without a goal."""
        from cairn.notes import writing

        with self._writing() as workspace:
            return Item.of(writing.clear_goal(workspace, private))

    def done(self, name: str, *, dropped: bool = False, private: bool = False) -> Item:
        """Close a task or a message, given its id or a checkpoint's key."""
        return self.done_all([name], dropped=dropped, private=private)[0]

    def done_all(self, names: Names, *, dropped: bool = False, private: bool = False) -> Listing[Item]:
        """Close several. If one cannot be closed, none is."""
        from cairn.notes import writing

        if not (listed := arguments.names(names)):
            raise UsageError("no task is named", "give an id from `cairn recall tasks`")
        with self._writing() as workspace:
            return Listing(map(Item.of, writing.close(workspace, listed, dropped, private)))

    def checkpoint(self, key: str, status: str, message: str = "", *, private: bool = False) -> Item:
        """Set the state of a task under your own key: open, in-progress, blocked or completed."""
        from cairn.notes import writing

        status = arguments.choice(status, "status", vocabulary.STATUSES)
        arguments.check_names(key)
        with self._writing() as workspace:
            return Item.of(writing.checkpoint(workspace, key, status, message, private))

    def finalize(self, summary: str = "", *, session: str | None = None) -> Item:
        """Mark a session as finished: the named one, the caller's, or this branch's latest."""
        from cairn.context import sessions
        from cairn.notes import writing

        arguments.check_names(session)
        with self._writing() as workspace:
            named = sessions.in_full(workspace.log, session) if session else None
            return Item.of(writing.finalize(workspace, summary, named))

    def capture_session(
        self,
        files: Names = (),
        *,
        everything: bool = False,
        finalize: bool = False,
        summary: str = "",
        on_progress: Progress = ignore,
    ) -> "SessionsRead":
        """Read the named transcripts or else this project's. `finalize` then closes the last one's session.

        With `finalize` and neither files nor `everything`, nothing is read.
        """
        from cairn.api.outcomes.notes import SessionsRead
        from cairn.notes import writing
        from cairn.sessions import backfill, identifying

        if summary and not finalize:
            raise UsageError("a summary goes with finalize", "give both")
        paths = [self._typed(name) for name in arguments.names(files)]
        with self._writing() as workspace:
            read, finalized = backfill.Read(), None
            if paths or everything or not finalize:
                read = backfill.read_files(workspace, paths or None, on_progress, everything)
            if finalize:
                named = identifying.session_in(paths[-1]) if paths else None
                finalized = writing.finalize(workspace, summary, named).session
            for omission, hint in read.omissions():
                workspace.warn(f"{omission}; {hint}")
            return SessionsRead.of(read, finalized)

    def capture_merged(self, branch: str, revision: str) -> Item:
        """Link a branch to the commit that holds its work now."""
        from cairn.commits import merges

        arguments.check_names(branch, revision)
        with self._writing() as workspace:
            return Item.of(merges.declare(workspace, workspace.branch_named(branch) or branch, revision))

    def commit(self, *git_arguments: str, on_terminal: bool = False) -> "Committed":
        """Run `git commit`, then snapshot the workspace. Git gets this process's streams only if `on_terminal`."""
        from cairn import catchup
        from cairn.api.outcomes.notes import Committed
        from cairn.context import links
        from cairn.git import landing

        arguments.check_names(*git_arguments)
        with self._writing() as workspace:
            before = workspace.repo.head()
            if complaint := landing.commit_as_typed(workspace.repo, git_arguments, on_terminal):
                raise CairnError("git made no commit", complaint)
            head = workspace.repo.head()
            if head is None or head == before:
                return Committed(None, snapshotted=False)
            catchup.after_commit(workspace, head)
            return Committed(head, snapshotted=links.recorded(workspace.log, head) is not None)

    def context_diff(self, first: str, second: str | None = None) -> "ContextDifference":
        """How the goal, tasks and knowledge changed between two commits, or between one and now."""
        from cairn.api.outcomes.notes import ContextDifference
        from cairn.base import clock
        from cairn.notes import rewind

        arguments.check_names(first, second)
        with self._reading() as workspace:
            end = rewind.moment(workspace, second) if second else clock.FOREVER
            return ContextDifference.of(rewind.compare(workspace, rewind.moment(workspace, first), end))

    def context_restore(
        self,
        revision: str,
        *,
        yes: bool = False,
        dry_run: bool = False,
        on_preview: Callable[["ContextDifference"], None] = ignore,
    ) -> "ContextRestore":
        """Make this branch's goal, tasks and knowledge what they were at a commit, by writing new notes."""
        from cairn.api.outcomes.notes import ContextDifference, ContextRestore
        from cairn.notes import rewind

        arguments.check_names(revision)
        with self._changing(dry_run) as workspace:
            plan = rewind.plan(workspace, rewind.moment(workspace, revision))
            difference = ContextDifference.of(plan)
            on_preview(difference)
            if dry_run or difference.is_empty:
                return ContextRestore(difference, undo=None)
            self._confirm(ConsentError(f"this changes {count(len(plan.added) + len(plan.removed), 'note')}"), yes)
            first = rewind.restore(workspace, plan)
            return ContextRestore(difference, undo=first.id if first else None)
