from decimal import Decimal as D

import pytest

from markets.pricing.book import Level, Side
from markets.venues.kalshi.fees import KalshiFee
from markets.venues.polymarket.fees import PolymarketFee


def fills(*pairs):
    return [Level(D(price), D(size)) for price, size in pairs]


@pytest.mark.parametrize(
    ("rate", "taken", "fee"),
    [
        ("0.07", [("0.50", 100)], "1.75"),
        ("0.04", [("0.30", 100)], "0.84"),
        ("0.05", [("0.71", "7.042251")], "0.07249"),
        ("0.05", [("0.992", 35), ("0.994", 5)], "0.01537"),
        ("0.04", [("0.001", "0.2")], "0"),
    ],
)
def test_polymarket_rounds_down_once_a_trade(rate, taken, fee):
    assert sum(PolymarketFee(D(rate)).charge(fills(*taken), Side.BUY)) == D(fee)


def test_polymarket_exponent():
    assert PolymarketFee(D("0.25"), D(2)).charge(fills(("0.5", 100)), Side.BUY) == [D("1.5625")]


@pytest.mark.parametrize(
    ("rate", "side", "taken", "direct", "brokered"),
    [
        ("0.07", "buy", [("0.50", 100)], ["1.75"], ["1.75"]),
        ("0.07", "buy", [("0.055", 1)], ["0.0037"], ["0.005"]),
        ("0.035", "buy", [("0.27", "0.27")], ["0.0019"], ["0.0071"]),
        ("0.07", "buy", [("0.001", "227.27")], ["0.01593"], ["0.02273"]),
        ("0.07", "sell", [("0.955", 10)], ["0.0301"], ["0.04"]),
        ("0.07", "buy", [("0.42", 40), ("0.43", 60)], ["0.6821", "1.0294"], ["0.69", "1.03"]),
        ("0.07", "buy", [("0.311", 1)] * 3, ["0.015"] * 3, ["0.019", "0.019", "0.009"]),
    ],
)
def test_kalshi_rounds_each_fill_and_rebates_whole_steps(rate, side, taken, direct, brokered):
    assert KalshiFee(D(rate)).charge(fills(*taken), Side(side)) == list(map(D, direct))
    assert KalshiFee(D(rate), grid=D("0.01")).charge(fills(*taken), Side(side)) == list(map(D, brokered))


def test_polymarket_fees_charged_on_chain(replay):
    rows = list(replay.recorded("polymarket/fees_onchain_2026-09.jsonl"))
    computed = []
    for row in rows:
        shares = D(row["taker_amount_filled" if row["side"] == "BUY" else "maker_amount_filled"]).scaleb(-6)
        computed += PolymarketFee(D(row["fee_rate"])).charge(fills((row["price"], shares)), Side(row["side"].lower()))
    assert len(rows) == 21
    assert computed == [D(row["fee"]).scaleb(-6) for row in rows]


def test_kalshi_fees_really_charged(replay):
    rows, differing = list(replay.recorded("kalshi/fills_2026-08.jsonl")), []
    for row in rows:
        rate = D("0.035") if row["ticker"].startswith("KXMLB") else D("0.07")
        (fee,) = KalshiFee(rate).charge(fills((row[f"{row['outcome_side']}_price_dollars"], row["count_fp"])), Side.BUY)
        if fee != D(row["fee_cost"]):
            differing.append((fee, D(row["fee_cost"])))
    assert len(rows) == 33
    # That one was charged under Kalshi's earlier rounding rule.
    assert differing == [(D("0.06468"), D("0.06478"))]
