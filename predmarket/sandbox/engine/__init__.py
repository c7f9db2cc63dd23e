"""Markets, orders, matching and accounts, in neither venue's wire format."""
