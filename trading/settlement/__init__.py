"""Paying out positions in markets that have resolved."""
