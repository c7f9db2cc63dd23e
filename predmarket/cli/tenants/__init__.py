"""Commands that manage a tenant's agents, people, credit and venue credentials."""
