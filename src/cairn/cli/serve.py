"""`cairn mcp`."""

import importlib.util
from typing import Annotated

import typer

from cairn import Cairn
from cairn.base.errors import CairnError
from cairn.cli import apps

app = apps.new()


@app.command()
def mcp(plugin: Annotated[bool, typer.Option("--plugin", hidden=True)] = False) -> None:
    """Run the MCP server on stdio.

    `cairn hook setup --mcp` registers it with the agents.

    \b
    Example:
      cairn mcp
    """
    if not importlib.util.find_spec("mcp"):
        raise CairnError(
            "the MCP server needs the `mcp` extra", "install it from the clone with `pip install '.[mcp]'`"
        )
    if plugin:
        # The plugin starts this in every folder. Outside a repository it fails here, and the plugin offers no tools.
        Cairn.open().close()
    from cairn.mcp.server import server

    server.run("stdio")
