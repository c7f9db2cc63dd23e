"""Keys and tokens, and who is calling with one."""
