"""Keeping the stored catalogue equal to the venues'."""

from markets.catalogue.passes import refresh_events, sync_catalogue
from markets.catalogue.store import set_status, store_events

__all__ = ["refresh_events", "set_status", "store_events", "sync_catalogue"]
