"""A tenant's activity: its audit trail, read as typed rows in the same order."""
