"""The audit trail as JSON Lines or CSV."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from accounts.audit.chain import signed_content
from accounts.models import AuditEntry, Tenant
from core.text import spreadsheet_text

COLUMNS = (
    *("tenant", "tenant_id", "seq", "at", "actor_kind", "actor", "action", "agent_id", "subject", "reason", "data"),
    *("previous_hash", "hash"),
)


def row(tenant: Tenant, entry: AuditEntry) -> dict[str, Any]:
    return {"tenant": tenant.slug, **signed_content(tenant, entry), "hash": entry.hash}


def json_line(tenant: Tenant, entry: AuditEntry) -> str:
    return json.dumps(row(tenant, entry), sort_keys=True) + "\n"


def json_lines(entries: Iterable[AuditEntry]) -> Iterator[str]:
    return (json_line(entry.tenant, entry) for entry in entries)


def csv_lines(entries: Iterable[AuditEntry]) -> Iterator[str]:
    yield csv_line(COLUMNS)
    for entry in entries:
        cells = row(entry.tenant, entry) | {"data": json.dumps(entry.data, ensure_ascii=False, sort_keys=True)}
        yield csv_line(spreadsheet_text(str(cells[column])) for column in COLUMNS)


def csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()


FORMATS: dict[str, Callable[[Iterable[AuditEntry]], Iterator[str]]] = {"jsonl": json_lines, "csv": csv_lines}
