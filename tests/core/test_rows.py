from decimal import Decimal as D

import pytest
from django.core.exceptions import ObjectDoesNotExist
from django.forms import model_to_dict
from django.utils import timezone

from core.db import rows, sql
from markets.catalogue.passes import sync_catalogue
from markets.models import Listing, Market
from trading.models import Account, EquityPoint


def test_rows_are_written_as_the_orm_reads_them(bot):
    account = Account.objects.get()
    point = EquityPoint(tenant=account.tenant, account=account, at=timezone.now(), equity_usd=D("1.000001"))
    rows.save(point)
    assert model_to_dict(EquityPoint.objects.get(pk=point.pk)) == model_to_dict(point)
    point.equity_usd, point.profit_usd = D(2), D(3)
    rows.save(point, "profit_usd")
    assert EquityPoint.objects.values_list("equity_usd", "profit_usd").get(pk=point.pk) == (D("1.000001"), 3)
    EquityPoint.objects.all().delete()
    with pytest.raises(ObjectDoesNotExist):
        rows.save(point)


def test_an_upsert_overwrites_or_inserts_each_row(venues, monkeypatch):
    venues.market()
    sync_catalogue("polymarket")
    stored = Market.objects.values().get()
    pk = stored.pop("id")
    changed = stored | {"title": "100% of {values}, '%s'", "outcomes": ["Sí", 'a "no"'], "ends_at": None}
    new = [stored | {"market_id": f"new-{number}", "strike": {"kind": "less"}} for number in range(4)]
    monkeypatch.setattr(sql, "ROWS_PER_STATEMENT", 2)
    rows.upsert(Market, ["market_id", "venue"], [*new[:3], changed, new[3]])
    first, *others = Market.objects.order_by("pk").values()
    assert first == changed | {"id": pk}
    assert [{name: row[name] for name in stored} for row in others] == new


def test_an_upsert_keeps_amounts_and_times_exact(venues):
    venues.market()
    sync_catalogue("polymarket")
    changed = Listing.objects.values().get() | {"bid": D("0.000001"), "ask": None, "earlier_since": timezone.now()}
    rows.upsert(Listing, ["market_id"], [changed])
    rows.upsert(Listing, ["market_id"], [])
    assert Listing.objects.values().get() == changed


def test_an_upsert_refuses_a_value_that_has_no_column():
    with pytest.raises(TypeError, match="cannot be given spread"):
        rows.upsert(Listing, ["market_id"], [{"market_id": 1, "spread": 2}])
