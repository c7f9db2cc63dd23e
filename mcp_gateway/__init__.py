"""What agents call: the tools, over MCP and REST."""
