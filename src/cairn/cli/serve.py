"""`cairn mcp`."""

from typing import Annotated

import typer

from cairn.api import doorbell
from cairn.cli import apps

app = apps.new()


@app.command()
def mcp(plugin_of: Annotated[str | None, typer.Option("--plugin", metavar="AGENT", hidden=True)] = None) -> None:
    """Run the MCP server on stdio.

    `cairn hook setup --mcp` registers it with the agents.

    \b
    Example:
      cairn mcp
    """
    if plugin_of:
        # The plugin starts this in every folder. Where it fails here, the plugin offers no tools.
        doorbell.check_plugin_may_serve(".", plugin_of)
    from cairn.mcp.server import serve

    serve(plugin_of)
