"""Sending a team's activity to its own HTTP endpoints."""
