"""Asking the operator's facilitator about a payment."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import httpx
from django.conf import settings
from x402.http import FacilitatorConfig, HTTPFacilitatorClientSync
from x402.schemas import PaymentPayload, PaymentRequirements
from x402.schemas.v1 import PaymentPayloadV1, PaymentRequirementsV1

from billing.models import Payment
from billing.x402.offers import Payload, Requirements
from core import keep_alive
from core.db.transactions import release_connection
from core.text import one_line

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30.0
NO_ANSWER = "facilitator_unavailable"


@dataclass(frozen=True)
class Answer:
    ok: bool
    reason: str = ""
    transaction: str = ""

    @property
    def says_spent(self) -> bool:
        """Whether the refusal says that the nonce is used, in any facilitator's wording."""
        return bool(re.search(r"nonce.*used|already_(used|settled)", self.reason))

    @property
    def is_inconclusive(self) -> bool:
        """Whether a transfer may have been sent. Some facilitators say `transaction_failed` of a slow one."""
        failed_unseen = self.reason.endswith("transaction_failed") and not self.transaction
        return failed_unseen or bool(re.search(f"{NO_ANSWER}|pending|unexpected|timeout|timed_out", self.reason))


def verify(payment: Payment) -> Answer:
    def ask(client: HTTPFacilitatorClientSync) -> Answer:
        answer = client.verify(*_messages(payment))
        return Answer(True) if answer.is_valid else Answer(False, _short(answer.invalid_reason or "invalid_payment"))

    return _asking(ask)


def settle(payment: Payment) -> Answer:
    def ask(client: HTTPFacilitatorClientSync) -> Answer:
        answer = client.settle(*_messages(payment))
        reason = "" if answer.success else answer.error_reason or "unexpected_settle_error"
        return Answer(answer.success, _short(reason), _short(answer.transaction))

    return _asking(ask)


def _asking(ask: Callable[[HTTPFacilitatorClientSync], Answer]) -> Answer:
    release_connection()
    config = FacilitatorConfig(url=settings.CONFIG.x402_facilitator_url, http_client=_http())
    try:
        return ask(HTTPFacilitatorClientSync(config))
    except (httpx.HTTPError, ValueError) as error:
        # The error's text stays out of the log: it may quote the signed payment.
        logger.warning("The x402 facilitator gave no usable answer (%s)", type(error).__name__)
        return Answer(False, NO_ANSWER)


@cache
def _http() -> httpx.Client:
    limits = httpx.Limits(max_connections=100, max_keepalive_connections=20, keepalive_expiry=keep_alive.IDLE_SECONDS)
    return httpx.Client(timeout=TIMEOUT_SECONDS, limits=limits, event_hooks={"response": [_read_refusals]})


def _read_refusals(response: httpx.Response) -> None:
    """Pass a 400 or 402 on as a 200, the only status that the package reads. It still checks the body."""
    if response.status_code in (400, 402):
        response.status_code = 200


def _messages(payment: Payment) -> tuple[Payload, Requirements]:
    if payment.payload["x402Version"] == 1:
        return PaymentPayloadV1(**payment.payload), PaymentRequirementsV1(**payment.requirements)
    return PaymentPayload(**payment.payload), PaymentRequirements(**payment.requirements)


def _short(text: str) -> str:
    return one_line(text)[:100]
