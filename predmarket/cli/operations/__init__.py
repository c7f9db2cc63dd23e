"""Commands for the whole deployment: backups, halts and the audit trail."""
