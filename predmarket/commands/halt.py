"""Halting the whole deployment from a terminal, for when no browser is at hand."""

from argparse import Namespace

from django.db import connection

from accounts.actors import COMMAND_LINE
from accounts.models import Tenant
from core.errors import Refusal
from predmarket.commands.database import migrate, where_data_is
from trading.models import DeploymentHalt, HaltKind
from trading.risk import halts


def run(options: Namespace) -> None:
    # Halting a new, empty database would look like success while the real one traded on.
    if Tenant._meta.db_table not in connection.introspection.table_names():
        raise Refusal("not_found", f"there is no deployment in {where_data_is()}; the demo's data is in demo/ below it")
    migrate()
    print(f"In {where_data_is()}:")
    standing = DeploymentHalt.objects.filter(lifted_at=None).order_by("pk")
    if options.lift:
        for halt in standing.all():
            halts.lift(halt, actor=COMMAND_LINE, reason=options.reason)
    elif not options.status:
        kind = HaltKind.REDUCE_ONLY if options.reduce_only else HaltKind.FULL
        halts.halt_deployment(kind, actor=COMMAND_LINE, mode=options.mode or "", reason=options.reason)
    for halt in standing:
        print("{}. Cancels confirmed: {} of {}.".format(halt, *halts.deployment_progress(halt)))
    if not standing:
        print("The deployment is not halted.")
