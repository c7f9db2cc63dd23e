"""The trading record as flat rows, which REST pages and which both REST and the dashboard export as CSV."""
