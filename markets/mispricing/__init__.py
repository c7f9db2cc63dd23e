"""Finding baskets that cost less than they are sure to pay."""
