"""A generated Polymarket and Kalshi of any size, served on loopback."""
