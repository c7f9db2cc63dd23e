"""Tenants, the people in them, and their roles."""
