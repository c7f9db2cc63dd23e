"""Which fee applies to a Kalshi event, now and after each scheduled change."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Annotated

from pydantic import AwareDatetime, Field

from markets.venues.records import FeePeriod
from markets.venues.wire import Identifier, Wire

TAKER_RATE = Decimal("0.07")
MAKER_RATES = {
    "quadratic": Decimal(0),
    "quadratic_with_maker_fees": Decimal("0.0175"),
    "quadratic_with_combo_maker_fees": Decimal("0.035"),
}

Multiplier = Annotated[Decimal, Field(ge=0, le=10)]


class Series(Wire):
    record_kind = "series"

    ticker: Identifier
    category: str = ""
    fee_type: str | None = None
    fee_multiplier: Multiplier | None = None


class SeriesFeeChange(Wire):
    record_kind = "fee change"

    series_ticker: Identifier
    scheduled_ts: AwareDatetime
    fee_type: str | None = None
    fee_multiplier: Multiplier | None = None


class FeeOverride(Wire):
    fee_type_override: str | None = None
    fee_multiplier_override: Multiplier | None = None


class EventFeeChange(FeeOverride):
    record_kind = "fee change"

    event_ticker: Identifier
    scheduled_ts: AwareDatetime


def _period(base: Series | SeriesFeeChange | None, override: FeeOverride, since: datetime | None) -> FeePeriod:
    fee_type = override.fee_type_override or (base and base.fee_type)
    multiplier = override.fee_multiplier_override
    if multiplier is None and base:
        multiplier = base.fee_multiplier
    if fee_type not in MAKER_RATES or multiplier is None:
        return FeePeriod(None, since=since)
    return FeePeriod(TAKER_RATE * multiplier, since=since, maker_rate=MAKER_RATES[fee_type] * multiplier)


def fee_periods(
    series: Series | None, override: FeeOverride, changes: Iterable[SeriesFeeChange | EventFeeChange]
) -> tuple[FeePeriod, ...]:
    base: Series | SeriesFeeChange | None = series
    periods = [_period(base, override, None)]
    for change in sorted(changes, key=lambda change: change.scheduled_ts):
        if isinstance(change, SeriesFeeChange):
            base = change
        else:
            override = change
        periods.append(_period(base, override, change.scheduled_ts))
    return tuple(periods)
