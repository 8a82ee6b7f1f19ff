"""`cairn doctor`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cairn import CairnError
from cairn.base import text
from cairn.cli import apps, common, output
from cairn.cli.common import Json
from cairn.cli.output import FAINT, Cell

if TYPE_CHECKING:
    from cairn.results import Finding

app = apps.new()
_STYLES = {"ok": "green", "fixed": "cyan", "warning": "yellow", "error": "bold red"}


@app.command()
def doctor(
    fix: Annotated[bool, typer.Option("--fix", help="Repair what is found, keeping all that can be read.")] = False,
    as_json: Json = False,
) -> None:
    """Check refs, index, locks, hooks, memory and remotes.

    --fix rebuilds a damaged log or memory history from what is readable here, in the backup and on the remotes, and
    says what it could not recover. It publishes nothing.

    It exits 1 if there is an error, and 0 for warnings.

    \b
    Example:
      cairn doctor --fix
    """
    with common.project() as project:
        health = project.doctor(fix=fix)
    if as_json:
        output.json(health)
    else:
        output.table([_row(finding) for finding in health.checks])
    if errors := [finding for finding in health.checks if finding.status == "error"]:
        raise CairnError(f"found {text.count(len(errors), 'error')}", errors[0].hint or "see above")


def _row(finding: "Finding") -> list[Cell]:
    hint = f"; {finding.hint}" if finding.hint else ""
    return [(finding.status, _STYLES[finding.status]), finding.check, [finding.text, (hint, FAINT)]]
