import re
from decimal import Decimal

import pytest
import schemathesis
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections
from django_scopes import scope
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from accounts.actors import COMMAND_LINE
from accounts.models import Alert
from mcp_gateway.calls.registry import TOOLSETS
from tests.helpers import Bot, sync
from tests.trading.backtest.reports import publish_for, report_of
from tests.trading.live.helpers import go_live
from trading.live import withdrawals
from trading.risk import halts
from trading.webhooks import managing

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
FOR_AGENTS = ("place_live_order", "request_graduation", "wait", *TOOLSETS["alpha"])
FOR_AGENTS += ("place_live_basket", "record_forecast", "forecasts_create", "replace_orders")
NEED_A_STATE = tuple(f"baskets_{name}" for name in ("reject", "complete", "unwind", "keep"))
NEED_A_SALE = ("checkout_create", "receipts_get")


@pytest.fixture
def app(owner):
    """Django's own test client does the same, to stay inside the test's transaction."""
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def test_schemathesis_finds_no_fault_and_no_mismatch(venues, tenant, config, owner, app):
    venues.world.populate()
    sync()
    bot, spare = Bot(tenant), Bot(tenant)
    order_id = bot.buy("700018", size=10, probability=0.6, note="Cheap")["order_id"]
    with scope(tenant=tenant):
        grant = go_live(venues, tenant, config, spare, owner)
        halt = halts.halt(tenant, "full", actor=COMMAND_LINE, agent=spare.agent, mode="paper").halt
        alert = Alert.objects.first()
        withdrawal = withdrawals.declare("polymarket", Decimal(1), owner.member)
    webhook, _ = managing.create(tenant, "https://hooks.invalid/", actor=COMMAND_LINE)
    # Real values beside generated ones, so that successful replies are checked too.
    real = {
        "venue": "polymarket",
        "market_id": "700018",
        "order_id": order_id,
        "basket_id": bot.place_paper_basket(legs=[{"market_id": "700018", "side": "no"}], size_usd=5)["basket_id"],
        "agent_id": spare.agent.uid,
        "key_id": spare.key.uid,
        **{"grant_id": grant.uid, "halt_id": halt.uid, "alert_id": alert.uid, "withdrawal_id": withdrawal.uid},
        **{"webhook_id": webhook.uid, "delivery_id": managing.send_test(webhook, actor=COMMAND_LINE).uid},
        "receipt_id": "pay_none",
        "backtest_id": publish_for(bot).uid,
    }
    order = {"market_id": "700018", "outcome": "yes", "side": "buy", "size": 10}
    bodies = {
        **dict.fromkeys(("place_paper_order", "orders_create"), order),
        **{key: {"market_id": "700018"} for key in ("evaluate_market", "get_orderbook")},
        "estimate_execution": {"legs": [{"market_id": "700018", "side": "yes"}], "size_usd": 5},
        "compare_across_venues": {"event": "recession"},
        "get_market": {"market_id": "700018"},
        "get_market_history": {"market_id": "700018", "from_ts": 0, "to_ts": "2999-01-01"},
        "find_mispricing": {"min_edge": 0},
        "agents_create": {"name": "Made"},
        **{key: {"limits": {"max_order_usd": 500}} for key in ("limits_change", "tenant_limits_change")},
        "place_paper_basket": {"legs": [{"market_id": "700018", "side": "yes"}], "size_usd": 5},
        "place_live_order": order | {"mode": "live", "approved": True, "price": "0.4", "idempotency_key": "k"},
        "cancel_order": {"all": True},
        "backtests_publish": {"agent": bot.agent.uid, "report": report_of(bot).model_dump(mode="json")},
        "halts_create": {"mode": "live"},
        "withdrawals_declare": {"venue": "polymarket", "amount_usd": "5"},
        "webhooks_create": {"url": "https://hooks.invalid/"},
        "grants_revoke": {"reason": "Enough."},
    }
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", app)
    operations = sorted(
        (result.ok() for result in schema.get_all_operations()),
        key=lambda row: (
            *(word in row.path for word in ("retire", "halts", "limits")),
            *(row.definition.raw["operationId"] == name for name in ("webhooks_remove", "webhooks_change")),
            row.definition.raw["operationId"] == "backtests_delete",
        ),
    )
    assert len(operations) >= 30

    for operation in operations:
        known = {name: real[name] for name in re.findall(r"{(\w+)}", operation.path)}
        body = {"body": bodies.get(operation.definition.raw["operationId"], {})} if operation.body else {}
        query = {"agent": bot.agent.uid} if operation.path.endswith("/destination") else None
        plain = operation.Case(path_parameters=known, query=query, **body)
        response = plain.call_and_validate(headers={"Authorization": f"Bearer {owner.secret}"}, checks=CHECKS)
        assert response.status_code < 300 or operation.definition.raw["operationId"] in (
            *NEED_A_SALE,
            *NEED_A_STATE,
            *FOR_AGENTS,
        )

        fuzz(operation, known, [owner.secret, owner.secret, bot.secret])


def fuzz(operation, known, secrets):
    @settings(max_examples=6, suppress_health_check=list(HealthCheck))
    @given(st.one_of(*map(operation.as_strategy, schemathesis.GenerationMode)), st.sampled_from(secrets), st.booleans())
    def attempt(case, secret, real_path):
        case.path_parameters = known if real_path else case.path_parameters
        case.call_and_validate(headers={"Authorization": f"Bearer {secret}"}, checks=CHECKS)

    attempt()
