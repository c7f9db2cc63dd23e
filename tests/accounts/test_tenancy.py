from datetime import timedelta

import pytest
from django.apps import apps
from django.utils import timezone
from django_scopes import ScopeError

from accounts.actors import COMMAND_LINE
from accounts.auth.callers import authenticate
from accounts.auth.keys import issue_key, rotate_keys
from accounts.models import ApiKey
from core.errors import Refusal
from tests.helpers import Bot
from trading.enrolment import retire_agent

TENANT_MODELS = [model for model in apps.get_models() if any(field.name == "tenant" for field in model._meta.fields)]


@pytest.mark.parametrize("model", TENANT_MODELS)
def test_a_query_without_a_tenant_raises(db, model):
    with pytest.raises(ScopeError):
        list(model.objects.all())


def test_another_agents_order_looks_like_none(venues, tenant, other_tenant, bot):
    order_id = bot.buy(venues.market(), size=10)["order_id"]
    for other in (Bot(tenant), Bot(other_tenant)):
        assert other.list_orders(order_id=order_id)["error"] == "order_not_found"
        assert (other.list_orders()["orders"], other.paper["positions"]) == ([], [])


def test_a_key_is_stored_only_as_a_digest(bot):
    assert bot.secret[13:] not in str(list(ApiKey.objects.values()))


def test_keys_expire_and_are_revoked(bot, clock):
    _, brief = issue_key(bot.agent, actor=COMMAND_LINE, expires_at=timezone.now() + timedelta(hours=1))
    assert authenticate(brief).agent == bot.agent
    clock.shift(3601)
    with pytest.raises(Refusal, match="expired"):
        authenticate(brief)

    _, newest = rotate_keys(bot.agent, actor=COMMAND_LINE)
    with pytest.raises(Refusal, match="revoked"):
        authenticate(bot.secret)
    assert authenticate(newest).agent == bot.agent

    retire_agent(bot.agent, actor=COMMAND_LINE)
    with pytest.raises(Refusal, match="revoked"):
        authenticate(newest)
