"""The one path of an order, paper or live."""
