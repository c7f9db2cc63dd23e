"""What passes between a transport and the x402 rail. The `x402` package is slow to import, so none of it is here."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from core.errors import Refusal

PAYMENT_HEADERS = ("PAYMENT-SIGNATURE", "X-PAYMENT")
RECEIPT_HEADERS = ("PAYMENT-RESPONSE", "X-PAYMENT-RESPONSE")
PAYMENT_META, RECEIPT_META = "x402/payment", "x402/payment-response"


class PaymentRequired(Refusal):
    """A refusal that asks for payment. Its body is a version 1 challenge, and `challenge` is version 2's."""

    def __init__(self, code: str, reason: str, *, challenge: dict[str, Any], **version_1: Any) -> None:
        super().__init__(code, reason, **version_1)
        self.challenge = challenge
        # Of a settlement that failed.
        self.receipt: dict[str, Any] | None = None

    @property
    def headers(self) -> dict[str, str]:
        return {"PAYMENT-REQUIRED": _encoded(self.challenge)} | Tender(receipt=self.receipt).receipt_headers


@dataclass
class Tender:
    """What a request offers in payment: a header's text, a decoded payload or nothing. It gets a receipt if taken."""

    payment: object = None
    receipt: dict[str, Any] | None = None

    @classmethod
    def in_headers(cls, headers: Mapping[str, str]) -> Self:
        return cls(next((headers[name] for name in PAYMENT_HEADERS if headers.get(name)), None))

    @property
    def receipt_headers(self) -> dict[str, str]:
        return dict.fromkeys(RECEIPT_HEADERS, _encoded(self.receipt)) if self.receipt else {}


def _encoded(message: dict[str, Any]) -> str:
    return base64.b64encode(json.dumps(message, separators=(",", ":")).encode()).decode()
