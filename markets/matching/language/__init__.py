"""Reads words, names, places, dates and numbers out of a market's text."""
