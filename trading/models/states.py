"""An order's states, and the only moves between them."""

from django.db import models


class OrderStatus(models.TextChoices):
    OPEN = "open"
    PARTIALLY_FILLED = "partially_filled"
    FILLED = "filled"
    CANCELLED = "cancelled"
    EXPIRED = "expired"
    REJECTED = "rejected"
    PENDING_APPROVAL = "pending_approval"
    UNKNOWN = "unknown"


_FILLS = {OrderStatus.PARTIALLY_FILLED, OrderStatus.FILLED}
_ENDS = {OrderStatus.CANCELLED, OrderStatus.EXPIRED}

TRANSITIONS: dict[str, set[OrderStatus]] = {
    OrderStatus.PENDING_APPROVAL: {OrderStatus.UNKNOWN, OrderStatus.REJECTED, *_ENDS},
    OrderStatus.OPEN: {OrderStatus.REJECTED, OrderStatus.UNKNOWN, *_FILLS, *_ENDS},
    OrderStatus.UNKNOWN: {OrderStatus.OPEN, OrderStatus.REJECTED, *_FILLS, *_ENDS},
    OrderStatus.PARTIALLY_FILLED: {OrderStatus.FILLED, OrderStatus.UNKNOWN, *_ENDS},
    # A venue can report a fill after the cancel that it raced with. When it contradicts an ending in any other
    # way, by a trade that fails or an order that turns up, the order is unknown again.
    OrderStatus.CANCELLED: {OrderStatus.FILLED, OrderStatus.UNKNOWN},
    OrderStatus.EXPIRED: {OrderStatus.FILLED, OrderStatus.UNKNOWN},
    OrderStatus.FILLED: {OrderStatus.UNKNOWN},
    OrderStatus.REJECTED: {OrderStatus.UNKNOWN},
}


class IllegalTransition(Exception):
    pass
