"""Teams' venue credentials."""
