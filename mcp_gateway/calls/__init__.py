"""A tool call's path, whether MCP or REST carried it."""
