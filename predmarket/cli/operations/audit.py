"""`predmarket audit`: verify or export the audit trail."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from django_scopes import scope

from core.errors import Refusal

if TYPE_CHECKING:
    from accounts.models import Tenant


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    verify = actions.add_parser("verify", help="check each audit chain, and that every ledger balances")
    export = actions.add_parser("export", help="write the trail as JSON Lines or CSV")
    export.add_argument(
        "--format", type=str.lower, choices=["jsonl", "csv"], help="default: by --output's name, or jsonl"
    )
    export.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
    for action in (verify, export):
        action.add_argument("--tenant", metavar="SLUG", help="default: all")


def run(options: Namespace) -> None:
    from accounts.models import Tenant
    from predmarket.ops.database import existing_tenant, migrate
    from predmarket.ops.verification import verify_tenants

    migrate()
    tenants = [existing_tenant(options.tenant)] if options.tenant else list(Tenant.objects.order_by("slug"))
    if options.action == "verify":
        verify_tenants(tenants, whole_deployment=not options.tenant)
    else:
        _export(tenants, options)


def _export(tenants: list["Tenant"], options: Namespace) -> None:
    from accounts.audit.export import FORMATS
    from accounts.models import AuditEntry

    named_csv = options.output and options.output.suffix.lower() == ".csv"
    with scope(tenant=tenants):
        entries = AuditEntry.objects.select_related("tenant").order_by("tenant", "seq").iterator()
        lines = FORMATS[options.format or ("csv" if named_csv else "jsonl")](entries)
        if not options.output:
            sys.stdout.writelines(lines)
            return
        try:
            with options.output.open("w", encoding="utf-8", newline="") as output:
                output.writelines(lines)
        except OSError as error:
            raise Refusal("cannot_write", f"cannot write {options.output}: {error.strerror}") from None
