"""The simulated services that are not venues: X, and x402's facilitator with its token."""
