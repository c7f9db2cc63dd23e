"""`predmarket halt`: halt the whole deployment, for when no browser is at hand."""

from argparse import ArgumentParser, Namespace

from django.db import connection

from core.errors import Refusal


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

    # Halting a new, empty database would look like success while the real one traded on.
    if Tenant._meta.db_table not in connection.introspection.table_names():
        raise Refusal("not_found", f"there is no deployment in {where_data_is()}; the demo's data is in demo/ below it")
    migrate()
    print(f"In {where_data_is()}:")
    active = DeploymentHalt.objects.filter(lifted_at=None).order_by("pk")
    if options.lift:
        for halt in active.all():
            halts.lift(halt, actor=COMMAND_LINE, reason=options.reason)
    elif not options.status:
        kind = HaltKind.REDUCE_ONLY if options.reduce_only else HaltKind.FULL
        halts.halt_deployment(kind, actor=COMMAND_LINE, mode=options.mode or "", reason=options.reason)
    for halt in active:
        print("{}. Cancels confirmed: {} of {}.".format(halt, *halts.deployment_progress(halt)))
    if not active:
        print("The deployment is not halted.")
