"""Migrates the database, one process at a time, and says where it is."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from accounts.models import Tenant
from core.errors import Refusal

MIGRATION_LOCK = 0x70726564
# In the data folder from a restore's first change to its last.
UNFINISHED = "restore.unfinished"


def migrate(*, upgrade_shared: bool = False) -> None:
    """Bring the database up to date. A shared one that is in use is upgraded only by `serve`, `sync` or `migrate`."""
    with migration_lock():
        _check_not_half_restored()
        upgrade(shared=upgrade_shared)


def upgrade(*, shared: bool) -> None:
    """Apply pending migrations. Call it inside `migration_lock`."""
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    if settings.CONFIG.database_url and executor.loader.applied_migrations and not shared:
        raise Refusal("migrations_pending", "the database is from an older version; run `predmarket migrate`")
    if sys.stderr.isatty():
        print("Preparing the database…", file=sys.stderr)
    call_command("migrate", verbosity=0)


def check_usable() -> None:
    """Refuse a half-restored database, for a command that must not migrate."""
    with migration_lock():
        _check_not_half_restored()


def _check_not_half_restored() -> None:
    if (settings.CONFIG.predmarket_home / UNFINISHED).exists():
        raise Refusal("restore_unfinished", "a restore was cut off; run `predmarket restore --replace` again")


@contextmanager
def migration_lock() -> Iterator[None]:
    """Keep other processes from migrating or restoring meanwhile."""
    if connection.vendor == "sqlite":
        with FileLock(settings.CONFIG.predmarket_home / "migrate.lock"):
            yield
        return
    # A connection of its own, outside the pool, also reports a wrong address at once instead of after a wait.
    with connection.wrap_database_errors, connection.Database.connect(settings.CONFIG.database_url) as holder:  # type: ignore[attr-defined]
        holder.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        yield


def existing_tenant(slug: str) -> Tenant:
    if tenant := Tenant.objects.filter(slug=slug.strip().lower()).first():
        return tenant
    raise Refusal("not_found", f"there is no tenant {slug!r} in {where_data_is()}")


def where_data_is() -> str:
    return "the shared database" if settings.CONFIG.database_url else str(settings.CONFIG.predmarket_home)
