"""Letting threads share one read or one commit."""
