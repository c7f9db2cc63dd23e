"""`predmarket halt`: halt the whole deployment, for when no browser is at hand."""

import sqlite3
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from django.db import DatabaseError, connection

from core.db.transactions import LockTimeout
from core.errors import Refusal

if TYPE_CHECKING:
    from trading.models import DeploymentHalt

# For the venues to acknowledge every cancel.
WAIT_SECONDS = 20


def add_arguments(parser: ArgumentParser) -> None:
    effect = parser.add_mutually_exclusive_group()
    effect.add_argument("--reduce-only", action="store_true", help="still pass sells that lower the risk")
    effect.add_argument("--status", action="store_true", help="only show what is halted")
    effect.add_argument("--lift", action="store_true", help="lift the deployment's halts")
    parser.add_argument("--mode", type=str.lower, choices=["paper", "live"], help="default: both")
    parser.add_argument("--reason", default="", help="shown to every tenant")


def run(options: Namespace) -> None:
    from accounts.actors import COMMAND_LINE
    from accounts.models import Tenant
    from predmarket.ops.database import migrate, where_data_is
    from trading.models import DeploymentHalt, HaltKind
    from trading.risk import halts

    if connection.vendor == "sqlite" and connection.connection is None:
        _open_on_a_full_disk()
    # Halting a new, empty database would look like success while the real one traded on.
    if Tenant._meta.db_table not in connection.introspection.table_names():
        raise Refusal("not_found", f"there is no deployment in {where_data_is()}; the demo's data is in demo/ below it")
    active = DeploymentHalt.objects.filter(lifted_at=None).order_by("pk")
    if options.lift or options.status:
        migrate()
        for halt in active.all() if options.lift else ():
            halts.lift(halt, actor=COMMAND_LINE, reason=options.reason)
    else:
        kind = HaltKind.REDUCE_ONLY if options.reduce_only else HaltKind.FULL
        _halt(DeploymentHalt(kind=kind, mode=options.mode or "", reason=options.reason))
    print(f"In {where_data_is()}:")
    for halt in active:
        print(f"{halt}. Cancels confirmed: {halts.deployment_progress(halt)}.")
    if not active:
        print("The deployment is not halted.")


def _open_on_a_full_disk() -> None:
    """Have SQLite do without its file of shared memory, if there is no room to make one."""
    # Not Django's connection, which stays open and keeps its lock when it fails at this point.
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as probe:
        try:
            probe.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            # Had another process been using the database, that file would be there. One that is alone needs none.
            if error.sqlite_errorname.startswith(("SQLITE_IOERR", "SQLITE_FULL")):
                options = connection.settings_dict["OPTIONS"]
                options["init_command"] = f"PRAGMA locking_mode=EXCLUSIVE;{options['init_command']}"


def _halt(wanted: "DeploymentHalt") -> None:
    """Cancel, store the halt, and confirm the cancels, in that order and without a worker."""
    from django_scopes import scopes_disabled

    from accounts.actors import COMMAND_LINE
    from predmarket.ops.database import migrate
    from trading import cancels, venue_cancels
    from trading.models import HaltKind
    from trading.risk import halts

    sending = venue_cancels.Sending([])
    # An older version's tables may not be readable until they are migrated.
    with suppress(DatabaseError):
        sending = halts.cancel_at_venues(wanted)
    try:
        migrate()
        kind = HaltKind(wanted.kind)
        halted = halts.halt_deployment(kind, actor=COMMAND_LINE, mode=wanted.mode, reason=wanted.reason)
    except (Refusal, DatabaseError, OSError) as error:
        sending.wait_until_finished(WAIT_SECONDS)
        if isinstance(error, halts.PartlyStored):
            raise
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise Refusal(halts.NOT_STORED, f"{cause}. {halts.NotStored(sending)}") from None
    halted.sending.wait_until_finished(WAIT_SECONDS)
    with scopes_disabled():
        unconfirmed = list(halts.stopped_orders(halted.halt).filter(closed_at=None, submission__isnull=False))
    with suppress(LockTimeout, DatabaseError):
        cancels.confirm(unconfirmed)
    # So that no script takes an order that may still fill for cancelled.
    if warning := halted.warning():
        raise Refusal("venue_unavailable", warning)
