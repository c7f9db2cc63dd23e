from datetime import timedelta
from decimal import Decimal as D

from django.utils import timezone

from markets.books.store import store_books
from markets.catalogue.passes import sync_catalogue
from markets.history import thinning
from markets.history.models import FetchedWindow, PricePoint
from markets.history.recording import SLOT, record_tops
from markets.models import Market
from markets.pricing.book import Level, OrderBook
from markets.pricing.points import DAY, HOUR, MINUTE, floor
from tests.helpers import sync


def bids():
    return [str(bid) for bid in PricePoint.objects.order_by("at").values_list("bid", flat=True)]


def book(bid):
    return OrderBook((Level(D(bid), D(10)),), ())


def test_only_a_change_at_the_top_is_a_point(venues, quote):
    market = venues.market()
    sync()
    quote(market, "0.38", "0.40")
    quote(market, "0.38", "0.40", size=7)
    quote(market, "0.41", "0.43")
    quote(market, "0.41", "0.43", size=7)
    assert bids() == ["0.38", "0.41"]


def test_a_burst_leaves_its_last_price(venues, clock):
    venues.market()
    sync_catalogue("polymarket")
    clock.move_to(floor(timezone.now(), MINUTE) + MINUTE)
    for bid in ("0.31", "0.32", "0.33", "0.31", "0.34"):
        store_books({Market.objects.get().pk: book(bid)}, timezone.now())
    assert bids() == ["0.34"]


def test_many_books_cost_no_more_queries_than_one(venues, clock, django_assert_max_num_queries):
    venues.race([("0.01", "0.02")] * 100)
    sync()
    books = dict.fromkeys(Market.objects.values_list("pk", flat=True), book("0.5"))
    with django_assert_max_num_queries(3):
        record_tops(books, timezone.now())
    assert bids().count("0.5") == 100


def test_age_thins_to_each_slots_last_point_then_deletes(venues, clock, monkeypatch, django_assert_num_queries):
    monkeypatch.setattr(thinning, "BATCH", 7)
    venues.market()
    sync()
    PricePoint.objects.all().delete()
    pk, start = Market.objects.get().pk, floor(timezone.now(), HOUR) - 2 * HOUR + timedelta(seconds=1)
    clock.move_to(start + 2 * HOUR - MINUTE)
    PricePoint.keep_last([PricePoint.of(pk, start + n * MINUTE / 2, D(n + 1) / 1000, None, SLOT) for n in range(240)])
    for wait, left in ((timedelta(), 240), (3 * HOUR, 120), (3 * DAY, 2), (91 * DAY, 1)):
        clock.shift(wait)
        thinning.thin_history()
        assert (len(bids()), bids()[-1]) == (left, "0.24")
    with django_assert_num_queries(9):
        thinning.thin_history()
    clock.shift(365 * DAY)
    thinning.thin_history()
    assert bids() == []


def test_retention_covers_what_was_fetched(venues, bot, clock, config):
    market, now = venues.market(), timezone.now()
    bot.get_market_history(market_id=market.id, from_ts=str(now - 5 * DAY), to_ts=str(now))
    thinning.thin_history()
    assert FetchedWindow.objects.exists()
    config.history_retention_days = 1
    clock.shift(3 * DAY)
    thinning.thin_history()
    assert not FetchedWindow.objects.exists()
