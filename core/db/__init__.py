"""Database plumbing: fields, transactions, and cheap ways to read and write rows."""
