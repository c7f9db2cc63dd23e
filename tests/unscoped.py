"""Fixtures for tests of pages and routes, which must enter a tenant's scope by themselves."""

import pytest
from django_scopes import scope

from accounts.actors import COMMAND_LINE
from accounts.teams.tenants import create_tenant
from tests.helpers import Person


@pytest.fixture
def tenant(db):
    """Without the scope that other tests run in, which would hide a view that forgets its own."""
    return create_tenant("acme", "Acme", actor=COMMAND_LINE, in_house=True)


@pytest.fixture
def inside(tenant):
    return lambda: scope(tenant=tenant)


@pytest.fixture
def owner(tenant):
    return Person(tenant, "owner")
