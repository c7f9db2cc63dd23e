"""Our replacements for Django's commands."""
