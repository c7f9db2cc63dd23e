"""What every package stands on. It imports none of them."""
