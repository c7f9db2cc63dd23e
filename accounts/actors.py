"""Who does a thing: a person, an agent, the command line or the system."""

from dataclasses import dataclass
from typing import Literal, Self

from accounts.models import Agent, User


@dataclass(frozen=True)
class Actor:
    """Who did something, as the audit trail names them."""

    kind: Literal["agent", "person", "operator", "system"]
    name: str

    @classmethod
    def of(cls, who: Agent | User) -> Self:
        return cls("agent", who.name) if isinstance(who, Agent) else cls("person", who.email)


COMMAND_LINE = Actor("operator", "command line")
SYSTEM = Actor("system", "predmarket")
