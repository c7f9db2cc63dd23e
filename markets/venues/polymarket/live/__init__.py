"""Trading on Polymarket with a team's own key."""
