"""`cairn doctor`."""

from typing import Annotated

import typer

from cairn import doctor as health
from cairn.base import text
from cairn.base.errors import CairnError
from cairn.cli import common, output
from cairn.cli.common import Json

app = common.new_app()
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
    findings = health.examine(common.open_workspace(), fix)
    errors = [finding for finding in findings if finding.status == "error"]
    if as_json:
        output.json({"ok": not errors, "checks": [finding._asdict() for finding in findings]})
    else:
        output.table(
            [
                [
                    (each.status, _STYLES[each.status]),
                    each.check,
                    [each.text, (f"; {each.hint}" if each.hint else "", output.FAINT)],
                ]
                for each in findings
            ]
        )
    if errors:
        raise CairnError(f"found {text.count(len(errors), 'error')}", errors[0].hint or "see above")
