"""Commands that read or compare markets."""
