"""Pushing, pulling, and what is held back."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.arguments import Names
from cairn.api.opening import Opened, ignore
from cairn.base import text
from cairn.base.errors import ConsentError, DeclinedError
from cairn.base.values import Listing

if TYPE_CHECKING:
    from cairn.api.outcomes.sharing import Exchange, HeldFile
    from cairn.sharing.remote import Remote
    from cairn.sharing.report import Report
    from cairn.workspace import Workspace


class Sharing(Opened):
    def push(
        self,
        remote: str | None = None,
        *,
        only: str | None = None,
        personal: bool = False,
        dry_run: bool = False,
        yes: bool = False,
        on_failure: Callable[["Exchange"], None] = ignore,
    ) -> "Exchange":
        """Pull, then publish notes and memory without what is personal or secret. `only` is memory or context.

        If it fails, `on_failure` is first told what had been exchanged by then.
        """
        return self._exchange(remote, only, personal, dry_run, yes, on_failure, sends=True)

    def pull(
        self,
        remote: str | None = None,
        *,
        only: str | None = None,
        personal: bool = False,
        dry_run: bool = False,
        yes: bool = False,
        on_failure: Callable[["Exchange"], None] = ignore,
    ) -> "Exchange":
        """Take in the team's notes, and merge their memory into yours. The arguments are those of `push`."""
        return self._exchange(remote, only, personal, dry_run, yes, on_failure, sends=False)

    def _exchange(
        self,
        name: str | None,
        only: str | None,
        personal: bool,
        dry_run: bool,
        yes: bool,
        on_failure: Callable[["Exchange"], None],
        sends: bool,
    ) -> "Exchange":
        from cairn import catchup
        from cairn.api.outcomes.sharing import Exchange
        from cairn.clone import errands
        from cairn.sharing import exchange

        arguments.check_names(name)
        part = arguments.choice(only, "part", ("memory", "context")) if only else None
        options = exchange.Options(part, consent=yes)
        if sends:
            run = exchange.preview_push if dry_run else exchange.push
        else:
            run = exchange.preview_pull if dry_run else exchange.pull
        with self._reading(with_memory=False) if dry_run else self._writing() as workspace:
            report = exchange.Report(self._remote(workspace, name, personal, yes, dry_run))
            if sends and not dry_run:
                self._before_pushing(workspace, report, part, yes)
            try:
                try:
                    run(workspace, options, report)
                except ConsentError as request:
                    self._confirm(request, yes)
                    run(workspace, options._replace(consent=True), report)
            except BaseException as error:
                # Where only a memory was left out, the rest went ahead. Otherwise only the pull can have.
                finished = isinstance(error, exchange.MemoryLeftOutError)
                on_failure(Exchange.of(workspace, report, dry_run, sends and finished)._replace(finished=finished))
                if sends and isinstance(error, DeclinedError):
                    raise DeclinedError("nothing was pushed") from None
                raise
            if not dry_run:
                catchup.back_up(workspace)
            if not (dry_run or name or part):
                errands.note_success(workspace, errands.Errand("push" if sends else "pull", personal))
            return Exchange.of(workspace, report, dry_run, sends)

    def _remote(self, workspace: "Workspace", name: str | None, personal: bool, yes: bool, dry_run: bool) -> "Remote":
        from cairn.sharing import remote, team_remote

        try:
            return remote.choose(workspace, name, personal)
        except team_remote.NotAgreedError as request:
            self._confirm(request, yes)
            if not dry_run:
                team_remote.agree(workspace, request.address)
            return remote.at(workspace, request.address)

    def _before_pushing(self, workspace: "Workspace", report: "Report", part: str | None, yes: bool) -> None:
        """A first push is shown only to someone who can answer, so that scripts go on as they always have."""
        from cairn.sharing import first_push, remote

        try:
            remote.check_not_beside_team_remote(workspace, report.remote)
        except ConsentError as request:
            self._confirm(request, yes)
        if self._ask and not yes and (summary := first_push.request(workspace, report.remote, part)):
            self._confirm(summary, yes)
            report.was_shown = True

    def held(self, *, agent: str = "claude") -> Listing["HeldFile"]:
        """The memory files that are held back from the team."""
        from cairn.api.outcomes.sharing import HeldFile
        from cairn.sharing import releasing

        with self._reading() as workspace:
            files = releasing.held(workspace, workspace.memory(agent))
            return Listing(HeldFile(file.path, file.reason, released=False) for file in files)

    def release(self, paths: Names, *, agent: str = "claude", yes: bool = False) -> Listing["HeldFile"]:
        """Let the next push publish these held files, or those in these folders."""
        from cairn.api.outcomes.sharing import HeldFile
        from cairn.sharing import releasing

        names = arguments.names(paths)
        with self._writing() as workspace:
            memory = workspace.memory(agent)
            files = releasing.chosen(workspace, memory, names)
            cause = f"this lets the next push publish {text.count(len(files), 'file')}"
            self._confirm(ConsentError(cause, tuple(f"{file.path} {file.reason}" for file in files)), yes)
            releasing.release(memory, files)
            return Listing(HeldFile(file.path, file.reason, released=True) for file in files)
