"""What binds an OAuth client, or an outside issuer's subject, to an agent."""

from django.db import models
from oauth2_provider.models import Application

from accounts.models import ApiKey, Membership, TenantOwned
from accounts.teams.roles import Power, may


class Connection(TenantOwned):
    """A person's consent that an OAuth client acts as an agent."""

    key = models.OneToOneField(ApiKey, models.PROTECT, related_name="connection")
    client = models.ForeignKey(Application, models.PROTECT, related_name="connections")
    member = models.ForeignKey(Membership, models.SET_NULL, null=True, related_name="+")
    password_digest = models.CharField(max_length=64, editable=False)

    def __str__(self) -> str:
        return f"{self.client.name}, connected by {self.member or 'a former member'}"

    @property
    def has_lapsed(self) -> bool:
        """Whether the person has since changed their password, or may no longer run agents."""
        member = self.member
        able = member and member.user.is_active and may(member, Power.RUN_AGENTS)
        return not (member and able and member.user.password_digest == self.password_digest)


class Identity(TenantOwned):
    """The operator's word that an outside issuer's subject is an agent."""

    key = models.OneToOneField(ApiKey, models.PROTECT, related_name="identity")
    issuer = models.TextField()
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_agent_per_subject")]

    def __str__(self) -> str:
        return f"Tokens for {self.subject} from {self.issuer}"
