"""The paper exchange: fills from real books and public trades."""
