"""A webhook's URL and signing secrets, which are stored encrypted together."""

import secrets
from base64 import b64encode
from datetime import datetime, timedelta
from typing import Self

from cryptography.fernet import InvalidToken
from pydantic import BaseModel, Field

from core.errors import Refusal
from trading.custody.cipher import cipher
from trading.webhooks.models import Webhook

OLD_SECRET_SIGNS_FOR = timedelta(days=1)


def _new_secret() -> str:
    return f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"


class Secrets(BaseModel):
    # So that the ciphertext is of no use in another's row.
    webhook: str
    url: str = Field(repr=False)
    secret: str = Field(default_factory=_new_secret, repr=False)
    old_secret: str = Field("", repr=False)
    rotated_at: datetime | None = None

    @classmethod
    def of(cls, webhook: Webhook) -> Self:
        try:
            stored = cls.model_validate_json(cipher().decrypt(webhook.ciphertext))
        except InvalidToken:
            stored = None
        if stored is None or stored.webhook != webhook.uid:
            reason = "Its URL and secret cannot be decrypted. Restore CREDENTIALS_KEY, or add the webhook again."
            raise Refusal("credential_unreadable", reason)
        return stored

    def encrypted(self) -> str:
        return cipher().encrypt(self.model_dump_json().encode()).decode()

    def rotated(self, now: datetime) -> Self:
        return self.model_copy(update={"secret": _new_secret(), "old_secret": self.secret, "rotated_at": now})

    def signing(self, now: datetime) -> list[str]:
        overlapping = self.rotated_at and now < self.rotated_at + OLD_SECRET_SIGNS_FOR
        return [self.secret, self.old_secret] if overlapping else [self.secret]
