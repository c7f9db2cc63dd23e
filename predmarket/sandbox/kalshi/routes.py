"""Kalshi's tables of routes, and how it words a refusal."""

from predmarket.sandbox.kalshi import orders, portfolio, public

ROUTES = (public.ROUTES, orders.ROUTES, portfolio.ROUTES)
error_body = public.error_body
