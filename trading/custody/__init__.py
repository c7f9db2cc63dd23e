"""Teams' secrets: entering, testing and encrypting them."""
