"""Serves both venues on loopback."""
