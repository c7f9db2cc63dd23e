import random
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

import pytest
from django_scopes import scope

from accounts.actors import COMMAND_LINE
from billing import credits, metering
from billing.models import Delivery
from billing.outbox import delivery
from billing.outbox.services import SERVICES
from billing.plans import change_plan
from billing.tasks import deliver_usage
from billing.verification import credit_problems
from core.errors import Refusal
from mcp_gateway.calls import log
from tests.billing.conftest import Crash, crash, usage
from tests.helpers import Bot


@pytest.fixture
def scan(market, other_tenant, services, config):
    """A call by a postpaid team, whose first two calls are covered by credit."""
    config.metering_backend, bot = "stripe", Bot(other_tenant)
    change_plan(other_tenant, "postpaid", stripe_customer="cus_rival", actor=COMMAND_LINE)
    credits.add_credit(other_tenant, Decimal("0.10"), reference="first", actor=COMMAND_LINE)
    return lambda count=1: [bot.find_mispricing(min_edge=0)["price_usd"] for _ in range(count)]


def test_stripe_hears_only_of_calls_that_are_not_yet_paid_for(scan, services, tenant):
    scan(3)
    Bot(tenant).find_mispricing(min_edge=0)
    deliver_usage()
    deliver_usage()
    (event,), (uid, at) = services.meter_events, usage("uid", "at")[2]
    assert event == {
        "event_name": "predmarket_cents",
        "identifier": str(uid),
        "timestamp": str(int(at.timestamp())),
        "payload[stripe_customer_id]": "cus_rival",
        "payload[value]": "5",
    }


def test_moesif_hears_of_every_call_and_which_to_invoice(scan, services, config):
    config.metering_backend = "moesif"
    scan(3)
    deliver_usage()
    assert list(services.actions) == [str(uid) for uid in usage("uid")]
    assert [(action["company_id"], action["metadata"]["invoice_cents"]) for action in services.actions.values()] == [
        ("rival", 0),
        ("rival", 0),
        ("rival", 5),
    ]


@pytest.mark.parametrize("backend", SERVICES)
def test_an_outage_delays_delivery_and_loses_nothing(scan, services, config, backend):
    config.metering_backend, services.faults = backend, [500, 429, 401, "silent"]
    assert scan(5) == ["0.05"] * 5
    for _ in range(4):
        deliver_usage()
        assert not Delivery.objects.exclude(delivered_at=None)
    deliver_usage()
    assert not delivery.waiting()
    assert len(services.meter_events or services.actions) == {"stripe": 3, "moesif": 5}[backend]


def test_one_refused_event_holds_up_no_other(scan, services, clock):
    scan(4)
    services.faults = [400]
    deliver_usage()
    assert [(row.error, row.unsure_since) for row in delivery.waiting()] == [("Stripe answered 400. No.", None)]
    clock.shift(40 * 86_400)
    deliver_usage()
    assert len(services.meter_events) == 2
    assert int(services.meter_events[1]["timestamp"]) > usage("at")[0].timestamp() + 5 * 86_400


@pytest.mark.parametrize(("fault", "arrived"), [("silent", True), (500, False)])
def test_an_event_in_doubt_is_not_repeated_once_stripe_would_count_it_twice(scan, services, clock, fault, arrived):
    scan(4)
    services.faults = [fault]
    deliver_usage()
    clock.shift(2 * 86_400)
    services.remembered.clear()
    deliver_usage()
    assert len(services.meter_events) == 1 + arrived
    delivery.decide(delivery.held().values_list("usage__uid", flat=True).get(), arrived=arrived, actor=COMMAND_LINE)
    deliver_usage()
    assert (len(services.meter_events), delivery.waiting().count()) == (2, 0)


def test_a_wrong_key_is_not_stored_with_the_error(scan, config):
    scan(3)
    config.stripe_api_key = "sk_live_wrong"
    deliver_usage()
    assert delivery.waiting().get().error == "Stripe answered 401."


def test_postpaid_through_stripe_needs_a_customer(other_tenant, config):
    config.metering_backend = "stripe"
    for customer in ("", "acct_1"):
        with pytest.raises(Refusal, match="stripe_customer"):
            change_plan(other_tenant, "postpaid", stripe_customer=customer, actor=COMMAND_LINE)


@pytest.mark.parametrize("backend", SERVICES)
def test_with_crashes_records_charges_and_events_agree(scan, services, other_tenant, config, monkeypatch, backend):
    config.metering_backend, service, dice = backend, SERVICES[backend], random.Random(7)
    credits.add_credit(other_tenant, Decimal("0.40"), reference="more", actor=COMMAND_LINE)

    def after(step):
        return lambda *given: (step(*given), crash())

    crashes = [
        lambda patch: None,
        lambda patch: patch.setattr(metering, "record", crash),
        lambda patch: patch.setattr(metering, "record", after(metering.record)),
        lambda patch: patch.setattr(credits, "charge", after(credits.charge)),
        lambda patch: patch.setattr(log, "row", crash),
        lambda patch: patch.setitem(SERVICES, backend, replace(service, send=crash)),
        lambda patch: patch.setitem(SERVICES, backend, replace(service, send=after(service.send))),
    ]
    served = unheard = 0
    for inject in dice.sample(crashes * 6, 42):
        with monkeypatch.context() as patch, suppress(Crash):
            inject(patch)
            unheard += inject is crashes[4]
            served += len(scan())
            deliver_usage()
    deliver_usage()

    records = usage("uid", "rail")
    invoiced = [str(uid) for uid, rail in records if rail == "postpaid"]
    assert len(records) == served + unheard == 10 + len(invoiced) > 20
    with scope(tenant=other_tenant):
        assert (credits.balance_of(other_tenant), credit_problems(other_tenant)) == (0, [])
    assert invoiced == [event["identifier"] for event in services.meter_events] + [
        uid for uid, action in services.actions.items() if action["metadata"]["invoice_cents"]
    ]
