"""Helping someone who is locked out."""

from argparse import Namespace

from allauth.mfa.models import Authenticator

from accounts.actors import COMMAND_LINE
from accounts.models import User
from accounts.teams.people import record_for_person
from core.db.transactions import write_transaction
from core.errors import Refusal
from predmarket.commands.database import migrate


def run(options: Namespace) -> None:
    migrate()
    user = User.objects.filter(email=options.email.strip().lower()).first()
    if user is None:
        raise Refusal("not_found", f"nobody has the address {options.email!r}")
    with write_transaction():
        Authenticator.objects.filter(user=user).delete()
        record_for_person(user, COMMAND_LINE, "member.second_factor_removed")
    print(f"{user.email} now signs in with a password alone.")
