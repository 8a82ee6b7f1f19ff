"""`cairn mcp`."""

import importlib.util

from cairn.base.errors import CairnError
from cairn.cli import apps

app = apps.new()


@app.command()
def mcp() -> None:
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
    from cairn.mcp.server import server

    server.run("stdio")
