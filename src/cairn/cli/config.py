"""`cairn config`."""

from typing import Annotated

import typer

from cairn.cli import common, output
from cairn.cli.common import Json
from cairn.clone import config as settings

app = common.new_app()


@app.command()
def config(
    name: Annotated[str | None, typer.Argument(metavar="KEY", help="A setting.")] = None,
    value: Annotated[
        str | None, typer.Argument(metavar="VALUE", help="Its value for this clone. A list gains it.")
    ] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Remove this clone's value.")] = False,
    as_json: Json = False,
) -> None:
    """Show the settings, or set one for this clone.

    \b
    Examples:
      cairn config
      cairn config budget 4000
      cairn config private "scratch/*"
    """
    key = name and settings.known_key(name)
    if unset and (value is not None or not key):
        raise typer.BadParameter("--unset takes a KEY and no VALUE")
    if key and (unset or value is not None):
        _set(key, value)
    current = common.open_workspace().config
    keys = [key] if key else list(settings.SETTINGS)
    if as_json:
        found = {each: {"value": current[each], "source": current.source(each)} for each in keys}
        output.json({"key": key, **found[key]} if key else found)
    elif key and value is None and not unset:
        output.say(_shown(current[key]))
        output.tell(f"{settings.SETTINGS[key].help} (from {current.source(key)})", output.FAINT)
    else:
        sources = {each: (f" ({output.short_path(current.source(each))})", output.FAINT) for each in keys}
        output.table([[each, [_shown(current[each]) or "unset", sources[each]]] for each in keys])


def _set(key: str, value: str | None) -> None:
    if key != "private":
        common.open_workspace().config.set(key, value)
        return
    from cairn.sharing import releasing

    releasing.change_patterns(common.open_workspace(), value)
    if value is None:
        output.tell("Files that were held back stay so; `cairn release` lists them.", output.FAINT)


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
