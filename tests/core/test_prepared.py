from datetime import timedelta
from decimal import Decimal as D

import pytest
from django.forms import model_to_dict
from django.utils import timezone
from django_scopes import ScopeError, scope, scopes_disabled

from accounts.models import Agent, Policy
from core.db.prepared import LONGEST_LIST, prepared
from tests.helpers import Bot


def _agents(names, since):
    return Agent.objects.filter(name__in=names, created_at__gt=since).select_related("tenant").order_by("pk")


agents = prepared(_agents)
LONG_AGO = timezone.now() - timedelta(days=9)


@pytest.mark.parametrize("length", [0, 1, 2, 3, 5, LONGEST_LIST, LONGEST_LIST + 1])
def test_it_finds_what_the_queryset_finds(tenant, length):
    for name in ("a0", "a2", "a4", "a64"):
        Bot(tenant, name)
    names = [f"a{number}" for number in range(length)]
    for since in (LONG_AGO, timezone.now()):
        assert list(map(model_to_dict, agents(names, since))) == list(map(model_to_dict, _agents(names, since)))
    assert [agent.tenant.slug for agent in agents(["a0", "' OR 1=1 --"], LONG_AGO)] == ["acme"]


def test_a_statement_compiled_for_one_tenant_never_serves_another(db, other_tenant, request):
    Bot(other_tenant, "twin")
    with scope(tenant=other_tenant):
        assert [agent.tenant for agent in agents(["twin"], LONG_AGO)] == [other_tenant]
    with scopes_disabled():
        assert len(agents(["twin"], LONG_AGO)) == 1
    with pytest.raises(ScopeError):
        agents(["twin"], LONG_AGO)
    tenant = request.getfixturevalue("tenant")
    assert agents(["twin"], LONG_AGO) == []
    Bot(tenant, "twin")
    assert [agent.tenant for agent in agents(["twin"], LONG_AGO)] == [tenant]


@pytest.mark.parametrize("value", [None, D(1), 1.0, Agent()])
def test_a_value_that_would_need_its_field_is_refused(tenant, value):
    with pytest.raises(TypeError):
        prepared(lambda given: Policy.objects.filter(bankroll_usd=given))(value)
