"""The forms of the dashboard and the admin."""
