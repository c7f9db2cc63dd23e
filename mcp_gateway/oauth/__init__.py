"""The OAuth endpoints that MCP clients call."""
