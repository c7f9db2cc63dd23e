"""OAuth and outside tokens for agents. Each rests on a key whose secret nobody knows, and ends with it."""
