"""`cairn config`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from cairn import Cairn
from cairn.cli import apps, common, completion, everywhere, output
from cairn.cli.common import Json
from cairn.cli.output import FAINT, Cell

if TYPE_CHECKING:
    from cairn.results import Setting, Settings

app = apps.new()


@app.command()
def config(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="KEY", autocompletion=completion.settings, help="A setting. Without one, all are shown."
        ),
    ] = None,
    value: Annotated[
        str | None,
        typer.Argument(
            metavar="VALUE",
            autocompletion=completion.setting_values,
            help="Its new value. A setting that is a list gains it.",
        ),
    ] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Remove the value that you set.")] = False,
    for_user: everywhere.Global = False,
    as_json: Json = False,
) -> None:
    """Show the settings, or change one.

    A change is for this clone, or with --global for all your repositories.

    \b
    Examples:
      cairn config
      cairn config budget 4000
      cairn config private "scratch/*"
      cairn config --global sync pull
      cairn config --global exclude ~/clients --unset
    """
    is_one_folder = unset and for_user and (name or "").strip().lower() == "exclude"
    if unset and not is_one_folder and (value is not None or not name):
        raise typer.BadParameter("--unset takes a KEY and no VALUE")
    is_change = unset or value is not None
    if not name:
        settings = _all(for_user)
        if as_json:
            output.json(settings)
        else:
            _show(settings)
        return
    if is_one_folder and value is not None:
        setting = everywhere.stop_excluding(value)
    elif for_user:
        setting = everywhere.setting(name, value, is_change)
    else:
        with common.project() as project:
            setting = project.configure(name, value) if is_change else project.setting(name)
    if unset and setting.key == "private":
        output.tell("Files that were held back stay so; `cairn release` lists them.", FAINT)
    if as_json:
        output.json(setting)
    elif is_change:
        _show([setting])
    else:
        output.say(_value(setting))
        output.tell(f"{setting.help} (from {setting.source})", FAINT)


def _all(for_user: bool) -> "Settings":
    if for_user:
        return Cairn.global_settings(on_warning=output.warn)
    with common.project() as project:
        return project.settings()


def _show(settings: Iterable["Setting"]) -> None:
    rows: list[list[Cell]] = []
    for setting in settings:
        rows.append([setting.key, [_value(setting) or "unset", output.aside(output.with_tilde(setting.source))]])
    output.table(rows)


def _value(setting: "Setting") -> str:
    match setting.value:
        case None:
            return ""
        case bool():
            return "true" if setting.value else "false"
        case tuple():
            return ", ".join(setting.value)
    return str(setting.value)
