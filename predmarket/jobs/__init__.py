"""Running background tasks on a schedule."""
