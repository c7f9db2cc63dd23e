"""The pages that people use, and the admin."""
