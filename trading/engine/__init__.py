"""Deciding an order, and what it does to its account. Pure: no database, network or clock."""
