"""Seeded runs with faults at the venue and deaths of the process. LIVE_FAULT_RUNS sets how many."""

import os
import random
from contextlib import suppress
from decimal import Decimal as D
from unittest.mock import patch

import pytest

from accounts.audit import trail
from tests.trading.live.helpers import Fund
from trading.live import execution, tracking
from trading.models import Halt, Order

RUNS = int(os.environ.get("LIVE_FAULT_RUNS", 6))
FAULTS = (
    *("lost_request", "lost_reply", "late_fill", "duplicate", "too_early", "order_rate_limited", "order_unavailable"),
    *("order_error_after_accepting", "failed_trade", "cancel_fails", "error"),
)
# After the commit, after the send, before the first read, and inside the transaction that books it.
DEATHS = ((execution, "_send"), (tracking, "note_accepted"), (tracking, "read"), (trail, "sign"))
CAP = 10


def perhaps_dying(dice, action):
    if dice.random() > 0.3:
        return action()
    with patch.object(*dice.choice(DEATHS), side_effect=SystemExit), suppress(SystemExit):
        action()
    return None


@pytest.mark.parametrize("seed", range(RUNS))
def test_no_order_is_doubled_or_lost_and_the_ledger_is_the_venues(clock, venues, tenant, config, balanced, seed):
    dice = random.Random(seed)
    fund = Fund(venues, tenant, config, clock, ("polymarket", "kalshi")[seed % 2])
    bot, sent = fund.graduate(), []
    for number in range(4):
        order = {"size": dice.choice([8, 12]), "idempotency_key": f"key-{number}"} | dice.choice(
            [{}, {"time_in_force": "ioc"}, {"price": "0.39"}, {"side": "sell", "price": "0.38", "size": 8}]
        )
        if dice.random() < 0.7:
            fund.fault(dice.choice(FAULTS))
        for _ in range(dice.randint(1, 2)):
            perhaps_dying(dice, lambda order=order: bot.live(fund.market, **order))
        sent.append(order["idempotency_key"])
        dice.choice([lambda: fund.market.trade("0.39", 5), lambda: bot.cancel_order(all=True), list])()
        perhaps_dying(dice, lambda: fund.wait(dice.choice([1, 15, 50])))
        at_risk = fund.truth.shares(fund.market, 0) * D("0.39") + sum(
            (row.size - row.filled) * row.price
            for row in fund.truth.orders
            if row.working and row.buys and not row.outcome
        )
        assert at_risk <= CAP
    venues.faults.clear()
    bot.cancel_order(all=True)
    fund.wait(70, 70)
    for _ in range(6):
        if Order.objects.filter(account__mode="live", closed_at=None).exists():
            fund.wait(100)

    ours = list(Order.objects.filter(account__mode="live").exclude(status="rejected").select_related("submission"))
    assert [order.uid for order in ours if not order.closed_at] == []
    assert len({order.idempotency_key for order in ours} & set(sent)) == len(ours)
    assert sorted((order.submission.reference, order.filled_size) for order in ours) == sorted(
        (row.reference, row.filled) for row in fund.truth.orders
    )
    live = bot.get_position()["live"]
    assert (50 - D(live["cash_usd"]), live["reserved_usd"]) == (fund.spent, "0")
    assert sum(D(row["size"]) for row in live["positions"]) == fund.truth.shares(fund.market, 0)
    assert sum(D(row["cost_usd"]) for row in live["positions"]) <= CAP
    assert not Halt.objects.exists()
