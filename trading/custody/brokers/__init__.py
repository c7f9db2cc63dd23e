"""Clients for the venues' private APIs. They keep no state of their own and never touch the ledger."""
