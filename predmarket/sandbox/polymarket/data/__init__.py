"""Polymarket's Data API: results, public trades and price history."""
