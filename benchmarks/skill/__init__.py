"""The skill test on simulated agents."""
