"""Tenants, people, agents, their keys and limits, and the audit trail."""
