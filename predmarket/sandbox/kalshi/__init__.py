"""Kalshi's REST routes and socket."""
