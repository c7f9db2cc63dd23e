"""Pages that administer a team: its members, settings, venue credentials and audit trail."""
