"""Selling credit through Stripe."""
