"""Polymarket's tables of routes. The Data API words a refusal in its own way, and the rest as the CLOB does."""

from predmarket.sandbox.polymarket import clob, gamma, rewards
from predmarket.sandbox.polymarket.data import history, public
from predmarket.sandbox.polymarket.trading import heartbeats, orders, portfolio
from predmarket.sandbox.polymarket.wallet import approvals, polygon, relayer

ROUTES = tuple(each.ROUTES for each in (clob, orders, heartbeats, portfolio, polygon, relayer, rewards, gamma))
DATA_ROUTES = (public.ROUTES, history.ROUTES, approvals.ROUTES)
clob_error_body, data_error_body = clob.error_body, public.error_body
