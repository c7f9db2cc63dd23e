"""Trading on Kalshi with a team's own key."""
