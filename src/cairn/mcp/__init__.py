"""The MCP server. It needs the `mcp` extra."""
