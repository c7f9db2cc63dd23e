import httpx
import pytest


@pytest.mark.parametrize(("kind", "accepted"), [("lost_request", 0), ("lost_reply", 1), ("late_fill", 1)])
def test_dropped_connections(sandbox, trader, caplog, kind, accepted):
    sandbox.faults.set(trader.account.venue, kind, times=1)
    assert trader.balance() == 1000
    with pytest.raises(httpx.TransportError):
        trader.bid("0.42", 10)
    assert len(trader.account.orders) == accepted
    assert trader.bid("0.42", 10).is_success
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_a_refusal_can_be_lost_too(sandbox, trader):
    sandbox.faults.set(trader.account.venue, "lost_reply")
    with pytest.raises(httpx.TransportError):
        trader.bid("0.425", 10)
    assert trader.account.orders == []


@pytest.mark.parametrize(
    ("kind", "status", "accepted"),
    [
        ("too_early", 425, 0),
        ("order_rate_limited", 429, 0),
        ("order_unavailable", 503, 0),
        ("order_error_after_accepting", 500, 1),
    ],
)
def test_error_replies(sandbox, trader, kind, status, accepted):
    sandbox.faults.set(trader.account.venue, kind, times=1)
    assert trader.bid("0.42", 10).status_code == status
    assert len(trader.fills()) == accepted


def test_only_polymarket_says_when_to_retry(sandbox, trader):
    sandbox.faults.set(trader.account.venue, "order_rate_limited")
    expected = {"polymarket": {"retry-after", "poly-ratelimit-remaining"}, "kalshi": {"x-ratelimit-remaining"}}
    assert set(trader.bid("0.42", 10).headers) & set.union(*expected.values()) == expected[trader.account.venue]


def test_duplicate_accepts_and_then_denies_it(sandbox, trader):
    sandbox.faults.set(trader.account.venue, "duplicate")
    reply = trader.bid("0.30", 10)
    status, words = {"polymarket": (400, "Duplicated."), "kalshi": (409, "order_already_exists")}[trader.account.venue]
    assert (reply.status_code, words in reply.text, trader.account.orders[0].working) == (status, True, True)


def test_a_late_fill_is_hidden_from_every_read_for_a_while(sandbox, trader, clock):
    sandbox.faults.set(trader.account.venue, "late_fill", times=1)
    with pytest.raises(httpx.TransportError):
        trader.bid("0.42", 10)
    [order] = trader.account.orders
    clock.shift(44)
    assert (trader.read_order(order.id), trader.fills(), trader.positions(), trader.balance()) == (None, [], [], 1000)
    clock.shift(1)
    assert trader.read_order(order.id) is not None
    assert len(trader.fills()) == len(trader.positions()) == 1
    assert trader.balance() == trader.account.cash < 1000


def test_a_failed_trade_is_undone_and_then_confirmed(sandbox, open_trader, clock):
    trader = open_trader("polymarket")
    sandbox.faults.set("polymarket", "failed_trade", times=1, seconds=10)
    trader.bid("0.42", 10)
    paid, seen = trader.account.cash, []
    for _ in range(3):
        shares = trader.balance("CONDITIONAL", token_id=trader.market.token_ids[0])
        seen.append((trader.fills()[0]["status"], trader.balance(), shares))
        clock.shift(10)
    assert seen == [("MATCHED", paid, 10), ("FAILED", 1000, 0), ("CONFIRMED", paid, 10)]


def test_a_failed_cancel_leaves_the_order(sandbox, trader):
    sandbox.faults.set(trader.account.venue, "cancel_fails", times=1)
    trader.bid("0.30", 10)
    [order] = trader.account.orders
    assert (trader.cancel(order.id).status_code, order.working) == (503, True)
    assert (trader.cancel(order.id).status_code, order.working) == (200, False)


def test_an_order_that_never_arrived_is_no_duplicate(sandbox, open_trader):
    trader = open_trader("polymarket")
    body = trader.sign("3", "10")
    sandbox.faults.set("polymarket", "too_early", times=1)
    assert [trader.post(body).status_code for _ in range(3)] == [425, 200, 400]
