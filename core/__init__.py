"""What every package builds on. It imports none of them."""
