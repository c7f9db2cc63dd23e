"""Limits and halts."""
