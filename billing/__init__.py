"""Prices, usage, credit and payments."""
