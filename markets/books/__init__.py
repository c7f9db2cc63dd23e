"""Order books: reading, storing, polling and streaming them."""
