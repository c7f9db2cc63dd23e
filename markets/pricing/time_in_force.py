"""How long an order works."""

from enum import StrEnum


class TimeInForce(StrEnum):
    GTC = "gtc"
    GTD = "gtd"
    IOC = "ioc"
    FOK = "fok"


RESTING = (TimeInForce.GTC, TimeInForce.GTD)
