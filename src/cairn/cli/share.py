"""`cairn push` and `cairn pull`."""

from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from cairn.cli import apps, common, completion, share_report
from cairn.cli.common import DryRun, Json, Yes

if TYPE_CHECKING:
    from cairn.results import Exchange

app = apps.new()
share = apps.group(app, "share", "Other spellings of push and pull.\n\n\b\nExample:\n  cairn share push")
share_memory = apps.group(share, "memory", "Push or pull only the memory.\n\n\b\nExample:\n  cairn share memory pull")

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
        name: Annotated[
            str | None,
            typer.Argument(metavar="REMOTE", autocompletion=completion.remotes, help="A remote's name or URL."),
        ] = None,
        dry_run: DryRun = False,
        only: Annotated[
            Part | None,
            typer.Option(
                "--only", metavar="PART", help="Only `memory`, or only `context`, which is the notes and sessions."
            ),
        ] = fixed,
        personal: Annotated[
            bool, typer.Option("--personal", help="Use your `personal_remote`, which also gets private notes.")
        ] = False,
        yes: Yes = False,
        as_json: Json = False,
    ) -> None:
        with common.project() as project:

            def show(exchange: "Exchange") -> None:
                share_report.show(exchange, project.author, as_json)

            run = project.push if verb == "push" else project.pull
            show(run(name, only=only, personal=personal, dry_run=dry_run, yes=yes, on_failure=show))

    return command


def _spelling(words: str, usual: str) -> str:
    return f"The same as `cairn {usual}`.\n\n\b\nExample:\n  cairn {words}"


for _verb, _help in _HELP.items():
    app.command(_verb, help=_help)(_command(_verb))
    share.command(_verb, help=_spelling(f"share {_verb}", _verb))(_command(_verb))
    share_memory.command(_verb, help=_spelling(f"share memory {_verb}", f"{_verb} --only memory"))(
        _command(_verb, Part.MEMORY)
    )
