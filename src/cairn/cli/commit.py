"""`cairn commit`."""

import typer

from cairn.cli import apps, common, output
from cairn.cli.output import FAINT

app = apps.new()


class _Verbatim(apps.Command):
    """Hands every argument to git, `--` included."""

    def parse_args(self, ctx: typer.Context, args: list[str]) -> list[str]:  # type: ignore[override]
        rest = super().parse_args(ctx, args if args in (["--help"], ["-h"]) else [])
        ctx.args = list(args)
        return rest


@app.command(cls=_Verbatim, options_metavar="[GIT ARGS]...")
def commit(context: typer.Context) -> None:
    """Run `git commit`, and link the notes and memory to it.

    All arguments go to git. With cairn's git hooks installed, a plain `git commit` does the same.

    \b
    Example:
      cairn commit -am "Apply discounts before tax"
    """
    with common.project() as project:
        committed = project.commit(*context.args, on_terminal=True)
    if committed.commit and committed.snapshotted:
        output.tell(f"Workspace snapshotted at {committed.commit[:7]}.", FAINT)
