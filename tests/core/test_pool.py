import os
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.db import connection
from psycopg_pool import ConnectionPool

from accounts.models import Tenant
from core.db.pool import RECOVERY

pytestmark = pytest.mark.skipif(not os.environ["DATABASE_URL"], reason="only PostgreSQL has a pool")


def test_the_first_query_after_a_restart_is_served(transactional_db):
    connection.close()
    pool = connection.pool
    with ThreadPoolExecutor(8) as threads:
        held = list(threads.map(lambda _: pool.getconn(), range(8)))
    pids = [pooled.info.backend_pid for pooled in held]
    for pooled in held:
        pool.putconn(pooled)
    with psycopg.connect(os.environ["DATABASE_URL"]) as admin:
        admin.execute("SELECT pg_terminate_backend(pid, 5000) FROM unnest(%s::int[]) AS pid", [pids])
    assert Tenant.objects.count() == 0


def test_a_query_that_waits_through_an_outage_is_served():
    refusals = []

    class Refused(psycopg.Connection):
        @classmethod
        def connect(cls, *arguments, **options):
            if refusals:
                raise refusals.pop()
            return super().connect(*arguments, **options)

    options = RECOVERY | {"check": None, "reconnect_timeout": 0.01, "min_size": 1, "max_size": 2}
    with ConnectionPool(os.environ["DATABASE_URL"], connection_class=Refused, **options) as pool:
        pool.wait()
        with pool.connection():
            refusals += [psycopg.OperationalError("it is starting up")] * 5
            with pool.connection() as second:
                assert (second.execute("SELECT 1").fetchone(), refusals) == ((1,), [])
