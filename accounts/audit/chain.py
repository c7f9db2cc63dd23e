"""The keyed hash that links each of a tenant's audit entries to the one before."""

import hashlib
import hmac
import json
from typing import Any

from django.conf import settings

from accounts.models import AuditEntry, Tenant
from core.encoding import timestamp


def sign(content: Any) -> str:
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hmac.new(settings.CONFIG.audit_key.encode(), canonical.encode(), hashlib.sha256).hexdigest()


def signed_content(tenant: Tenant, entry: AuditEntry) -> dict[str, Any]:
    """Changing this would break every stored chain."""
    return {
        "tenant_id": str(tenant.uid),
        "seq": entry.seq,
        "at": timestamp(entry.at),
        "actor_kind": entry.actor_kind,
        "actor": entry.actor,
        "action": entry.action,
        "agent_id": entry.agent_uid,
        "subject": entry.subject,
        "reason": entry.reason,
        "data": entry.data,
        "previous_hash": entry.previous_hash,
    }
