"""How stored markets depend on one another: matches, ladders and exclusive events."""
