"""Past prices: recorded from books, or fetched from the venue."""
