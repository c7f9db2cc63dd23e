"""Simulated Polymarket and Kalshi: their protocols over generated markets. Imports nothing from the apps."""

from predmarket.sandbox.engine.accounts import Account
from predmarket.sandbox.engine.listings import VENUES, Event, Market
from predmarket.sandbox.funded import describe_account, open_funded_accounts
from predmarket.sandbox.generate.planted import Planted
from predmarket.sandbox.protocol.faults import FAULT_KINDS, ORDER_FAULTS
from predmarket.sandbox.server.runner import Sandbox
from predmarket.sandbox.world import World

__all__ = [
    "FAULT_KINDS",
    "ORDER_FAULTS",
    "VENUES",
    "Account",
    "Event",
    "Market",
    "Planted",
    "Sandbox",
    "World",
    "describe_account",
    "open_funded_accounts",
]
