"""Finding which agents have something new to read, for many tenants at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import batched

from django.db.models import Max, Q
from django_scopes import scopes_disabled

from accounts.models import AuditEntry
from trading.activity.entries import SOURCES
from trading.activity.rows import Type
from trading.activity.stream import newest_entries

# A revoked key is no activity, but it ends its agent's wait.
WAKES_AGENTS = Q(Q(action="key.revoked"), *(SOURCES[each] for each in Type if each != Type.ALERT), _connector=Q.OR)
TENANTS_PER_QUERY = 200


@dataclass(frozen=True)
class News:
    # The tenant's newest audit entry.
    seq: int
    # The newest that each agent must hear of. Under "" is the newest for all of them.
    by_agent: dict[str, int] = field(default_factory=dict)

    def concerns(self, agent_uid: str, after_seq: int) -> bool:
        return max(self.by_agent.get(agent_uid, 0), self.by_agent.get("", 0)) > after_seq


def since(known: Mapping[int, int]) -> dict[int, News]:
    """The news of each tenant whose trail has passed the entry given for it. If none has, this is one query."""
    found = {pk: News(seq) for pk, seq in newest_entries(known).items() if seq > known[pk]}
    for pks in batched(found, TENANTS_PER_QUERY, strict=False):
        unseen = Q(*(Q(tenant=pk, seq__gt=known[pk], seq__lte=found[pk].seq) for pk in pks), _connector=Q.OR)
        with scopes_disabled():
            entries = AuditEntry.objects.filter(unseen, WAKES_AGENTS)
            for pk, agent_uid, seq in entries.values_list("tenant", "agent_uid").annotate(Max("seq")):
                found[pk].by_agent[agent_uid] = seq
    return found
