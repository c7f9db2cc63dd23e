"""The demo's sample team, agents and customers."""
