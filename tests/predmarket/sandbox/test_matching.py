from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from predmarket.sandbox.engine.book import Book
from predmarket.sandbox.engine.fees import KalshiMeter, PolymarketMeter


def fills(order):
    return [(str(fill.price), fill.size, fill.taker) for fill in order.fills]


def test_a_taker_uses_up_the_book_prints_trades_and_rests_its_remainder(trader):
    trader.bid("0.43", 120)
    [order] = trader.account.orders
    assert fills(order) == [("0.42", 40, True), ("0.43", 60, True)]
    assert (order.working, order.remaining, trader.market.book.asks) == (True, 20, ())
    assert [(trade.size, trade.taker_buys) for trade in trader.market.trades] == [(40, True), (60, True)]
    fee = Decimal({"polymarket": "1.2225", "kalshi": "1.7115"}[trader.account.venue])
    assert trader.balance() == trader.account.cash == 1000 - Decimal("42.6") - fee


def test_a_book_that_crosses_a_resting_order_fills_it_at_its_own_price(trader):
    trader.bid("0.41", 10)
    trader.market.set_book(asks=[("0.39", 4), ("0.42", 50)])
    assert trader.market.book == Book.of([], [("0.42", 50)])
    trader.market.set_book(asks=[("0.41", 50)])
    [order] = trader.account.orders
    assert (fills(order), order.ending) == ([("0.41", 4, False), ("0.41", 6, False)], "filled")
    assert (trader.balance(), trader.market.book.asks[0].size) == (Decimal("995.9"), 44)


def test_a_print_is_shared_out_by_price_then_time(trader):
    for price in ("0.30", "0.35", "0.30", "0.29"):
        trader.bid(price, 10)
    trader.market.trade("0.36", 100)
    trader.market.trade("0.20", 100, block=True)
    trader.market.trade("0.30", 25)
    assert [order.filled for order in trader.account.orders] == [10, 10, 5, 0]


def test_pausing_stops_fills_and_closing_cancels(trader):
    trader.bid("0.30", 10)
    trader.market.status = "paused"
    trader.market.trade("0.30", 10)
    assert trader.bid("0.30", 10).is_client_error
    trader.market.status = "closed"
    assert [(order.ending, order.filled) for order in trader.account.orders] == [("market_closed", 0)]
    assert trader.bid("0.30", 10).is_client_error


@pytest.mark.parametrize(("result", "paid"), [("1", 10), ("0", 0), ("0.5", 5)])
def test_a_result_pays_holdings_into_cash(trader, result, paid):
    trader.bid("0.42", 10)
    before = trader.balance()
    trader.market.result = Decimal(result)
    assert trader.balance() == trader.account.cash == before + paid
    assert (trader.account.shares(trader.market, 0), trader.positions()) == (0, [])


def test_resting_orders_hold_cash_without_changing_the_balance(open_trader, trader):
    poor = open_trader(trader.account.venue, cash="5")
    assert [poor.bid("0.30", 10).is_success for _ in range(2)] == [True, False]
    assert poor.balance() == 5
    assert trader.read_order(poor.account.orders[0].id) is None


def test_a_taker_needs_cash_for_the_fee_too(open_trader, trader):
    assert "balance" in open_trader(trader.account.venue, cash="4.2").bid("0.42", 10).text


def test_prints_from_many_threads_never_overfill(trader):
    trader.bid("0.30", 100)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: trader.market.trade("0.30", 1), range(400)))
    assert (trader.account.orders[0].filled, trader.balance()) == (100, 970)


@pytest.mark.parametrize(
    ("meter", "levels", "fees"),
    [
        (PolymarketMeter(Decimal("0.05")), [("0.71", "7.042251")], ["0.07249"]),
        (PolymarketMeter(Decimal("0.05")), [("0.992", 35), ("0.994", 5)], ["0.01388", "0.00149"]),
        (PolymarketMeter(Decimal("0.04")), [("0.001", "0.2")], ["0"]),
        (KalshiMeter(Decimal("0.07"), Decimal(0)), [("0.74", 15)], ["0.2021"]),
        (KalshiMeter(Decimal("0.07"), Decimal(0)), [("0.001", "227.27")], ["0.01593"]),
        (KalshiMeter(Decimal("0.035"), Decimal(0)), [("0.27", "0.27")], ["0.0019"]),
        (KalshiMeter(Decimal("0.07"), Decimal(0)), [("0.42", 40), ("0.43", 60)], ["0.6821", "1.0294"]),
    ],
)
def test_fees_round_as_the_venues_do(meter, levels, fees):
    charged = [meter.charge(Decimal(price), Decimal(size), taker=True) for price, size in levels]
    assert charged == [Decimal(fee) for fee in fees]
