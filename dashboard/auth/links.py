"""Links that let someone in, each good for one use."""

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.signing import BadSignature, TimestampSigner
from django.urls import reverse

from accounts.models import User

FIRST_OWNER_LINK_SECONDS = 86_400


class _SignInTokens(PasswordResetTokenGenerator):
    """Tokens for sign-in links. Signing in spends one, by changing the `last_login` that it signs."""

    key_salt = "predmarket.sign-in"


def _first_owner_signer() -> TimestampSigner:
    return TimestampSigner(salt="predmarket.first-owner", sep=".")


def first_owner_link() -> str | None:
    if User.objects.exists():
        return None
    return settings.CONFIG.base_url + reverse("setup", args=[_first_owner_signer().sign("owner")])


def admits_first_owner(token: str) -> bool:
    try:
        _first_owner_signer().unsign(token, max_age=FIRST_OWNER_LINK_SECONDS)
    except BadSignature:
        return False
    return not User.objects.exists()


def invitation_link(secret: str) -> str:
    return settings.CONFIG.base_url + reverse("join", args=[secret])


def sign_in_link(user: User) -> str:
    return settings.CONFIG.base_url + reverse("enter", args=[user.pk, _SignInTokens().make_token(user)])


def admitted_user(user_id: int, token: str) -> User | None:
    user = User.objects.filter(pk=user_id).first()
    return user if _SignInTokens().check_token(user, token) else None
