"""Market data: the venues, their catalogues and books, and what is worked out from them."""
