"""An MCP server that gives any agent a Signbook server's recorder and signs. It needs the `mcp` extra."""
