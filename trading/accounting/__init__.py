"""What accounts hold and are worth: the ledger, portfolios, settlement and their verification."""
