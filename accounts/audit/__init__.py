"""The audit trail: a hash chain for each tenant, with signed heads."""
