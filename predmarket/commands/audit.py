import sys
from argparse import Namespace

from django_scopes import scope

from accounts.audit import heads
from accounts.audit.export import FORMATS
from accounts.models import AuditEntry, Tenant
from billing.verification import credit_problems, payment_problems
from core.errors import Refusal
from predmarket.commands.database import existing_tenant, migrate, where_data_is
from trading.accounting.verify import verify


def run(options: Namespace) -> None:
    migrate()
    tenants = [existing_tenant(options.tenant)] if options.tenant else list(Tenant.objects.order_by("slug"))
    if options.action == "verify":
        _verify(tenants, whole_deployment=not options.tenant)
    else:
        _export(tenants, options)


def verify_deployment() -> None:
    _verify(list(Tenant.objects.order_by("slug")), whole_deployment=True)


def _verify(tenants: list[Tenant], *, whole_deployment: bool) -> None:
    problems = [
        f"{path} signs the chain of a tenant that is not in the database"
        for path in heads.orphans()
        if whole_deployment
    ]
    problems += payment_problems() if whole_deployment else []
    for tenant in tenants:
        result = verify(tenant)
        found = [*result.problems, *credit_problems(tenant)]
        problems += [f"{tenant.slug}: {problem}" for problem in found]
        if not found:
            print(f"{tenant.slug}: ok, {result.entries:,} audit entries chain and every ledger balances", flush=True)
    if problems:
        raise Refusal("audit_failed", "verification failed\n" + "\n".join(problems))
    if not tenants:
        print(f"Nothing to verify: {where_data_is()} has no tenants.")


def _export(tenants: list[Tenant], options: Namespace) -> None:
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
