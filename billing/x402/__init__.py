"""Sells single calls for stablecoin payments, over x402."""
