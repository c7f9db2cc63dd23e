"""The price of each tool."""

from decimal import Decimal
from functools import cache
from pathlib import Path

import yaml
from django.conf import settings

from core.amounts import CENT, ZERO, parse_amount
from core.config import ConfigError

PACKAGED = Path(__file__).with_name("pricing.yaml")


def price_list() -> dict[str, Decimal]:
    """The tools that can be sold. None changes anything, so one that ran and was not paid for can be withheld."""
    return _prices(settings.CONFIG.pricing_file)


def price_of(tool: str) -> Decimal:
    return price_list().get(tool, ZERO)


def check_prices() -> None:
    for tool, price in price_list().items():
        if price % CENT and settings.CONFIG.metering_backend == "stripe":
            raise ConfigError(f"PRICING_FILE: {tool}: must be whole cents, which is what Stripe's meter is sent")


@cache
def _prices(override: Path | None) -> dict[str, Decimal]:
    prices = _read(PACKAGED)
    changes = _read(override) if override else {}
    if unknown := changes.keys() - prices.keys():
        raise ConfigError(f"PRICING_FILE: {min(unknown)!r} cannot be sold. These can: {', '.join(prices)}")
    return prices | changes


def _read(path: Path) -> dict[str, Decimal]:
    try:
        # Every value as text, so that 0.10 is never a float.
        content = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise ConfigError(f"PRICING_FILE: cannot read {path}: {error.strerror}") from None
    except yaml.YAMLError:
        content = None
    if not isinstance(content, dict) or list(content) != ["tools"] or not isinstance(content["tools"], dict):
        raise ConfigError(f"PRICING_FILE: {path} must be YAML with one key, tools, that maps names to dollars")
    return {tool: _price(tool, typed) for tool, typed in content["tools"].items()}


def _price(tool: str, typed: object) -> Decimal:
    try:
        if (price := parse_amount(typed)) < 0:
            raise ValueError("must not be negative")
    except ValueError as problem:
        raise ConfigError(f"PRICING_FILE: {tool}: {problem}") from None
    return price
