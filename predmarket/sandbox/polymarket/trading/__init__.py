"""Polymarket's routes for a signed-in account: orders, trades and balances."""
