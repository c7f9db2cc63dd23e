"""A Polymarket wallet: its keys, addresses, signatures, and its state on Polygon."""
