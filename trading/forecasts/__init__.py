"""The probabilities that agents state, and how they score beside the market."""
