"""Commands for an agent's machine. They read no settings and load no Django, and the bridge must start quickly."""
