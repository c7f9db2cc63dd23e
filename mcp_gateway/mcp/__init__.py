"""The Model Context Protocol's transport."""
