"""Pages about prices, usage and revenue."""
