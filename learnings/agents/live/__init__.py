"""The server's side of a running session: what the hook and the MCP server call."""
