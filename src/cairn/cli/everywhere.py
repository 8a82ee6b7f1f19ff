"""What `--global` makes of `cairn init`, `cairn config` and `cairn uninstall`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from cairn import Cairn, CairnError
from cairn.cli import common, output
from cairn.cli.output import FAINT, Cell

if TYPE_CHECKING:
    from cairn.results import Setting, Step

Global = Annotated[bool, typer.Option("--global", help="For all your repositories, not this clone.")]
Exclude = Annotated[
    list[str] | None,
    typer.Option("--exclude", metavar="DIR", help="With --global: leave out this folder. May be repeated."),
]


def init(agents: list[str] | None, exclude: list[str] | None, yes: bool, as_json: bool) -> None:
    with common.usage_errors():
        result = Cairn.init_global(agents, exclude=exclude, yes=yes, ask=common.asker(), on_warning=output.warn)
    if as_json:
        output.json(result)
    else:
        _show(result.steps, result.excluded)
        if result.next:
            output.say("")
            output.say(result.next)
    if agents or all(
        step.failed for step in result.steps
    ):  # a host that merely is on this machine is no reason to fail
        _fail_if_any(result.steps)


def uninstall(data: bool, as_json: bool) -> None:
    if data:
        raise typer.BadParameter(
            "--data deletes one clone's data; run `cairn uninstall --data` in each that `cairn recall projects` lists"
        )
    result = Cairn.uninstall_global()
    if as_json:
        output.json(result)
    elif result.steps:
        _show(result.steps)
        output.say("Notes, snapshots, your settings and the hooks that `cairn init` put in a clone stay.")
    else:
        output.say("No user-level hooks of cairn's were installed.")
    _fail_if_any(result.steps)


def setting(key: str, value: str | None, is_change: bool) -> "Setting":
    with common.usage_errors():
        if not is_change:
            return Cairn.global_setting(key, on_warning=output.warn)
        changed = Cairn.configure_global(key, value, on_warning=output.warn)
    if (changed.key, changed.value) == ("sync", "auto"):
        output.tell("A clone only pulls from its team until you have run `cairn push` in it once.", FAINT)
    return changed


def stop_excluding(folder: str) -> "Setting":
    with common.usage_errors():
        return Cairn.stop_excluding(folder, on_warning=output.warn)


def _show(steps: Sequence["Step"], excluded: Sequence[str] = ()) -> None:
    rows: list[list[Cell]] = []
    for step in steps:
        rows.append([(step.subject, "bold"), (output.with_tilde(step.outcome), "red" if step.failed else "")])
        if step.advice:
            rows.append(["", (step.advice, "yellow")])
    if excluded:
        rows.append([("excluded", "bold"), output.with_tilde(", ".join(excluded))])
    output.table(rows)


def _fail_if_any(steps: Sequence["Step"]) -> None:
    for step in steps:
        if step.failed:
            raise CairnError(step.outcome, step.advice or "mend that and run the command again")
