from dataclasses import replace
from datetime import timedelta
from decimal import Decimal as D

import pytest

from accounts.actors import COMMAND_LINE
from accounts.alerts import open_alerts, raise_alert
from accounts.models import Alert, AuditEntry, Policy
from accounts.policies import change_limits
from core.errors import Refusal
from core.vocabulary import Venue
from markets.access import CURRENT, View
from markets.venues.broker import Finality
from tests.helpers import DEEP, Bot, follow, guards_off, pick, sync
from tests.trading.live.helpers import all_fills, distort
from trading.activity import stream
from trading.activity.audience import Audience
from trading.graduation import grants
from trading.risk import halts, marking
from trading.settlement.payouts import settle_positions


def rows(tenant, bot=None, view=CURRENT, **options):
    batch = stream.read(Audience(tenant, view, bot and bot.agent), stream.START, **options)
    assert all(row.summary for row in batch.rows)
    return [row.model_dump(mode="json") for row in batch.rows]


def columns(found, *names):
    return [tuple(row.get(name) for name in names) for row in found]


def test_an_orders_life_reads_in_order(venues, tenant, bot, clock):
    market = venues.market(asks=[("0.40", 5), ("0.41", 5)])
    taken, resting = bot.buy(market, size=12), bot.buy(market, size=10, price="0.30")
    cancelled = bot.buy(market, size=10, price="0.20")
    assert bot.buy(market, size=DEEP, price="0.30")["status"] == "rejected"
    bot.cancel_order(order_id=cancelled["order_id"])
    market.set_book([("0.25", 50)], [("0.29", 50)])
    clock.shift(3), follow()
    market.result = D(1)
    sync(), settle_positions()
    found = rows(tenant, bot)
    assert columns(found, "type", "order_id", "status", "price") == [
        ("fill", taken["order_id"], None, "0.4"),
        ("fill", taken["order_id"], None, "0.41"),
        ("order_ended", taken["order_id"], "partially_filled", None),
        ("order_ended", cancelled["order_id"], "cancelled", None),
        ("fill", resting["order_id"], None, "0.3"),
        ("order_ended", resting["order_id"], "filled", None),
        ("settlement", None, None, None),
    ]
    assert [row["filled_size"] for row in found if row["type"] == "order_ended"] == ["10", "0", "10"]
    assert pick(found[-1], "cause", "outcome", "size", "payout", "cash_usd") == ("resolved", "Yes", "20", "1", "20")
    assert set(columns(found, "mode", "market_id", "title")) == {("paper", market.id, "Will it happen?")}
    assert found == rows(tenant)
    assert len({row["id"] for row in found}) == 7


def test_netted_pairs_are_a_settlement(venues, tenant, bot):
    market = venues.market("kalshi")
    bot.buy(market, size=10), bot.buy(market, "No", size=4)
    assert columns(rows(tenant, types=["settlement"]), "cause", "size", "cash_usd") == [("netted", "4", "4")]


@pytest.mark.parametrize("limit", [1, 2, 3, 50])
def test_pages_of_any_size_give_each_row_once(venues, tenant, bot, limit, monkeypatch):
    market = venues.market(asks=[("0.40", 5), ("0.41", 5), ("0.42", DEEP)])
    for each in (bot, Bot(tenant), bot):
        each.buy(market, size=20)
    whole, audience, seen = rows(tenant), Audience(tenant, CURRENT), []
    monkeypatch.setattr(stream, "ENTRIES_PER_READ", 2)
    batch = stream.Batch([], stream.START, True, 0)
    while batch.more:
        batch = stream.read(audience, batch.cursor, limit=limit)
        assert 0 < len(batch.rows) <= limit
        seen += batch.rows
    assert [row.id for row in seen] == [row["id"] for row in whole]
    assert stream.read(audience, batch.cursor) == replace(batch, rows=[])
    assert stream.newest_entries([tenant.pk]) == {tenant.pk: batch.seq}


def test_a_reversed_fill_shows_with_negative_amounts(fund, tenant, monkeypatch):
    bot, state = fund.graduate(), [Finality.PROVISIONAL]
    distort(monkeypatch, lambda seen: all_fills(seen, finality=state[0]))
    bot.live(fund.market, size=10)
    state[0] = Finality.FAILED
    fund.wait(5)
    fills = rows(tenant, bot, types=["fill"])
    assert columns(fills, "mode", "size", "cash_usd", "reversal") == [
        ("live", "10", "4", False),
        ("live", "-10", "-4", True),
    ]


def test_a_live_order_ends_once_and_grants_show(fund, tenant):
    bot = fund.graduate()
    bot.live(fund.market, size=10)
    fund.wait(5, 5)
    grants.revoke(bot.grant, fund.officer.member, "Enough.")
    assert columns(rows(tenant, bot), "type", "state") == [
        ("grant", "requested"),
        ("grant", "approved"),
        ("fill", None),
        ("order_ended", None),
        ("grant", "revoked"),
    ]


def test_an_agent_is_told_only_of_its_account_and_what_binds_it(venues, tenant, other_tenant, bot):
    market, teammate = venues.market(), Bot(tenant)
    teammate.buy(market, size=10), Bot(other_tenant).buy(market, size=10)
    halts.halt(tenant, "full", actor=COMMAND_LINE, agent=teammate.agent)
    halts.halt(tenant, "full", actor=COMMAND_LINE, mode="live")
    halts.halt(other_tenant, "full", actor=COMMAND_LINE)
    halts.lift(halts.halt(tenant, "reduce_only", actor=COMMAND_LINE, reason="A drill.").halt, actor=COMMAND_LINE)
    halts.halt_deployment("full", actor=COMMAND_LINE)
    assert columns(rows(tenant, bot), "type", "scope", "state", "reason") == [
        ("halt", "tenant", "made", "A drill."),
        ("halt", "tenant", "lifted", None),
        ("halt", "deployment", "made", None),
    ]


def test_a_halt_over_balances_keeps_its_figures_from_agents(fund, tenant):
    bot = fund.graduate()
    bot.agent.refresh_from_db()
    halts.halt_venue_account(tenant, "polymarket", "The venue shows $5 less cash.")
    assert columns(rows(tenant, bot, types=["halt"]), "reason", "withheld") == [(None, ["reason"])]
    assert columns(rows(tenant, types=["halt"]), "reason") == [("The venue shows $5 less cash.",)]


def lose(venues, bot, clock):
    market = venues.market()
    bot.buy(market, size=100)
    market.set_book([("0.10", DEEP)], [("0.12", DEEP)])
    clock.shift(60), sync(), bot.get_position(), marking.mark_accounts()


def test_the_teams_loss_is_kept_from_agents(venues, tenant, bot, clock):
    change_limits(Policy.objects.get(agent=None, mode="paper"), {"daily_loss_usd": 20}, actor=COMMAND_LINE)
    lose(venues, Bot(tenant), clock)
    assert columns(rows(tenant, bot), "type", "scope", "limit", "loss_usd") == [("breach", "tenant", "20", None)]
    assert columns(rows(tenant, types=["breach"]), "loss_usd") == [("30",)]


def test_the_delayed_view_withholds_a_loss_for_the_delay_and_no_row(venues, tenant, clock):
    lose(venues, bot := Bot(tenant, daily_loss_usd=20), clock)
    delayed, current = replace(CURRENT, delay=timedelta(minutes=15)), rows(tenant, bot)
    assert rows(tenant, bot, delayed) == [*current[:2], current[2] | {"loss_usd": None, "withheld": ["loss_usd"]}]
    clock.shift(901)
    assert rows(tenant, bot, delayed) == current


def test_a_hidden_venues_rows_keep_their_place_without_its_data(venues, tenant, bot):
    hidden = venues.market("kalshi", "A secret?", asks=[("0.43", DEEP)])
    bot.buy(hidden, size=10), bot.buy(venues.market(), size=10)
    hidden.result = D(1)
    sync(), settle_positions()
    found = rows(tenant, view=View([Venue.POLYMARKET]))
    assert columns(found, "id") == columns(rows(tenant), "id")
    assert [bool(row["withheld"]) for row in found] == [True, True, False, False, True]
    assert not [word for word in (hidden.id, "secret", "'0.43'", "'4.3'") if word in str(found)]


def test_a_cursor_works_only_for_whom_it_was_given_to(tenant, other_tenant, bot):
    readers = [Audience(tenant, CURRENT, agent) for agent in (None, bot.agent, Bot(tenant).agent)]
    readers.append(Audience(other_tenant, CURRENT))
    for given in readers:
        cursor = stream.read(given, stream.NOW).cursor
        for reader in readers:
            if reader is not given:
                with pytest.raises(Refusal, match="after: it must be a cursor that this caller was given"):
                    stream.read(reader, cursor)


@pytest.mark.parametrize("spoil", ["", "0", "cur_", "cur_aaaaaaaa", "é", "\0", "{0}a", "{0}aaaaaaaa", "{0:.44}"])
def test_a_malformed_cursor_is_refused(tenant, spoil):
    audience = Audience(tenant, CURRENT)
    with pytest.raises(Refusal) as refused:
        stream.read(audience, spoil.format(stream.read(audience, stream.NOW).cursor))
    assert (refused.value.code, refused.value.details) == ("invalid_argument", {"field": "after"})


def test_a_cursor_from_after_a_backup_is_stale_once_that_is_restored(venues, tenant, bot):
    market, audience = venues.market(), Audience(tenant, CURRENT, bot.agent)
    backed_up = stream.read(audience, stream.NOW)
    halts.lift(halts.halt(tenant, "full", actor=COMMAND_LINE).halt, actor=COMMAND_LINE)
    undone = stream.read(audience, backed_up.cursor)
    with guards_off():
        AuditEntry.objects.filter(seq__gt=backed_up.seq).delete()
    # Also once the trail has grown past it again.
    for _ in range(5):
        with pytest.raises(Refusal) as refused:
            stream.read(audience, undone.cursor)
        assert refused.value.code == "stale_cursor"
        bot.buy(market, size=10)
    since = stream.read(audience, backed_up.cursor).rows
    assert len(since) == 10
    assert not {row.id for row in since} & {row.id for row in undone.rows}


def test_each_alert_comes_from_one_row_and_agents_see_no_alert(fund, tenant):
    bot = fund.graduate(approval_above_usd=0)
    waiting = bot.live(fund.market, size=10)
    assert [alert.awaits for alert in open_alerts()] == [waiting["order_id"]]
    halts.halt(tenant, "full", actor=COMMAND_LINE, reason="A drill.")
    grants.revoke(bot.grant, fund.officer.member, "Enough.")
    assert columns(rows(tenant, types=["grant", "halt", "alert"]), "type", "state", "kind") == [
        ("grant", "requested", None),
        ("grant", "approved", None),
        ("alert", None, "approval"),
        ("halt", "made", "full"),
        ("grant", "revoked", None),
    ]
    assert list(Alert.objects.order_by("pk").values_list("kind", flat=True)) == [
        "approval",
        "approval",
        "halt",
        "grant",
    ]
    assert [alert.detail for alert in open_alerts().order_by("pk")] == [
        "By command line. Working orders being cancelled: 1. A drill.",
        "Enough. It can now only cancel and reduce.",
    ]
    assert rows(tenant, bot, types=["alert"]) == []


def test_an_alert_keeps_a_hidden_venues_market_and_a_delayed_refusal_to_itself(tenant):
    raise_alert(tenant, "unpaid", "A secret?", "It has not paid.", venue="kalshi")
    raise_alert(tenant, "refusal", "Refused", "It would cost $4.30.")
    view = View([Venue.POLYMARKET], timedelta(minutes=15))
    assert columns(rows(tenant, view=view), "title", "detail") == [(None, None), ("Refused", None)]
    assert columns(rows(tenant), "withheld") == [([],), ([],)]
