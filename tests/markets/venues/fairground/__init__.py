"""A made-up venue, with only what every venue must have."""
