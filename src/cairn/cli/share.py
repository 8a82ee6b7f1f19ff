"""`cairn push` and `cairn pull`."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from cairn import catchup
from cairn.base.errors import ConsentError
from cairn.cli import common, share_report
from cairn.cli.common import DryRun, Json, Yes
from cairn.sharing import exchange, remote

app = common.new_app()
share = common.group(app, "share", "Other spellings of push and pull.\n\n\b\nExample:\n  cairn share push")
share_memory = common.group(share, "memory", "Push or pull only the memory.\n\n\b\nExample:\n  cairn share memory pull")

_HELP = {
    "push": """Publish notes and memory, without what is personal or secret.

    It pulls first, and sends no code.

    \b
    Examples:
      cairn push --dry-run
      cairn push
      cairn push --personal
    """,
    "pull": """Take in the team's notes, and merge their memory into yours.

    \b
    Examples:
      cairn pull --dry-run
      cairn pull upstream --only context
    """,
}


class Part(StrEnum):
    MEMORY = "memory"
    CONTEXT = "context"


def _command(verb: str, fixed: Part | None = None) -> Callable[..., None]:
    def command(
        name: Annotated[str | None, typer.Argument(metavar="REMOTE", help="A remote's name or URL.")] = None,
        dry_run: DryRun = False,
        only: Annotated[Part | None, typer.Option("--only", help="Just this part.")] = fixed,
        personal: Annotated[
            bool, typer.Option("--personal", help="Use your own remote, with private notes too.")
        ] = False,
        yes: Yes = False,
        as_json: Json = False,
    ) -> None:
        workspace = common.for_writing(with_memory=not dry_run)
        report = exchange.Report(remote.choose(workspace, name, personal))
        options = exchange.Options(only and only.value, dry_run, yes)
        run = exchange.push if verb == "push" else exchange.pull
        try:
            try:
                run(workspace, options, report)
            except ConsentError as request:
                common.confirm(request, yes)
                run(workspace, options._replace(consent=True), report)
        except exchange.MemoryLeftOutError:
            share_report.show(workspace, report, verb, dry_run, as_json)
            raise
        except BaseException:
            # The pull that a push begins with may have changed the memory before the push failed.
            if not as_json and (report.received_anything or report.rewritten):
                share_report.show_pull(workspace, report, dry_run)
            raise
        if not dry_run:
            catchup.back_up(workspace)
        share_report.show(workspace, report, verb, dry_run, as_json)

    return command


for _verb, _help in _HELP.items():
    app.command(_verb, help=_help)(_command(_verb))
    share.command(_verb, help=_help)(_command(_verb))
    share_memory.command(_verb, help=_help)(_command(_verb, Part.MEMORY))
