"""Each request has a thread of its own, whose connection to the database must end with it."""

import time

import httpx
from django.db.backends.signals import connection_created

from tests.helpers import Person


def test_a_request_leaves_no_connection_open(live, tenant):
    headers, opened = {"Authorization": f"Bearer {Person(tenant, 'owner').secret}"}, []

    def note(connection, **_):
        opened.append(connection)

    connection_created.connect(note)
    for route in ("halts", "orders.csv"):
        assert httpx.get(f"{live}/api/v1/{route}", headers=headers).status_code == 200
    # It is closed after the answer has gone.
    until = time.monotonic() + 10
    while any(each.connection for each in opened) and time.monotonic() < until:
        time.sleep(0.01)
    assert {each.connection for each in opened} == {None}
