"""`cairn commit`."""

import typer

from cairn import catchup
from cairn.base.errors import CairnError
from cairn.cli import common, output
from cairn.context import links
from cairn.git import process

app = common.new_app()


class _Verbatim(typer.core.TyperCommand):
    """Hands every argument to git, `--` included."""

    def parse_args(self, ctx: typer.Context, args: list[str]) -> list[str]:  # type: ignore[override]
        rest = super().parse_args(ctx, args if args in (["--help"], ["-h"]) else [])
        ctx.args = list(args)
        return rest


@app.command(cls=_Verbatim, options_metavar="[GIT ARGS]...")
def commit(context: typer.Context) -> None:
    """Run `git commit`, then snapshot the workspace.

    It works with or without hooks.

    \b
    Example:
      cairn commit -am "Apply discounts before tax"
    """
    workspace = common.for_writing()
    before = workspace.repo.head()
    if process.hand_over(workspace.repo.start, "commit", *context.args):
        raise CairnError("git made no commit", "see its message above")
    head = workspace.repo.head()
    if head and head != before:
        catchup.after_commit(workspace, head)
        if links.recorded(workspace.log, head):
            output.tell(f"Workspace snapshotted at {head[:7]}.", output.FAINT)
