"""Selling one call: match our own terms, verify, claim, run, settle, and only then let the result go."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from django.utils import timezone
from x402.schemas import SettleResponse

from billing.models import Payment
from billing.x402 import facilitator, payments
from billing.x402.exchange import Tender
from billing.x402.offers import Offer, Quote, wire
from billing.x402.payments import State
from core.errors import Refusal

logger = logging.getLogger(__name__)

LATEST_EXPIRY = datetime(9000, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class Goods:
    result: str
    chargeable: bool


def sell(tender: Tender, tool: str, price: Decimal, request: str, run: Callable[[], Goods], *, sender: str) -> str:
    """Sell one call. `request` tells it from any other: a signature does not say what it pays for.

    `sender` is the address that it came from.
    """
    quote = Quote(tool, price)
    offer = quote.read(tender.payment)
    wanted = _describe(offer, quote, request, sender)
    payment = _live_claim(wanted) or _verify_and_claim(wanted, offer, quote)
    if payment.fingerprint != wanted.fingerprint:
        raise quote.refuse("payment_already_used", "This payment was used for another request.")
    # Anyone can read a settled transfer on the chain. Until then its payer is owed a result, wherever they retry from.
    if payment.state == State.SETTLED and payment.result and payment.sent_from != wanted.sent_from:
        raise quote.refuse("payment_already_used", "This payment's result goes only to the address that first sent it.")
    if payment is wanted and not (goods := _run(payment, run)).chargeable:
        return goods.result
    try:
        if payment is wanted:
            _settle(payment)
        elif payment.state == State.UNKNOWN and payments.claim_retry(payment):
            _settle_again(payment)
        payment = payments.claim_on(payment) or payment
    except Exception:
        # Money may have moved, and a client that is told only to try again would sign a new payment.
        logger.exception("Settling %s failed", payment.uid)
        raise _pending() from None
    return _hand_over(payment, quote, tender)


def _describe(offer: Offer, quote: Quote, request: str, sender: str) -> Payment:
    signed = offer.transfer.authorization
    purchase = f"{offer.transfer.model_dump_json().lower()} {offer.ticket!a} {request}"
    return Payment(
        network=quote.requirements.network,
        payer=signed.payer.lower(),
        nonce=signed.nonce.lower(),
        fingerprint=hashlib.sha256(purchase.encode()).hexdigest(),
        sent_from="" if offer.ticket else sender,
        tool=quote.tool,
        price_usd=quote.price,
        expires_at=datetime.fromtimestamp(min(int(signed.valid_before), LATEST_EXPIRY), UTC),
    )


def _live_claim(wanted: Payment) -> Payment | None:
    """An earlier claim on this payment. One whose process died before it had a result is given up."""
    earlier = payments.claim_on(wanted)
    abandoned = earlier and earlier.state == State.RUNNING and earlier.busy_until < timezone.now()
    return None if earlier and abandoned and payments.release(earlier) else earlier


def _verify_and_claim(wanted: Payment, offer: Offer, quote: Quote) -> Payment:
    """The claim on this payment: `wanted`, unless a duplicate got there first."""
    wanted.payload, wanted.requirements = map(wire, quote.match(offer))
    answer = facilitator.verify(wanted)
    if answer.ok and payments.claim(wanted):
        return wanted
    # Before any refusal: to the facilitator, a payment that a duplicate has just settled is a spent one.
    if earlier := payments.claim_on(wanted):
        return earlier
    if answer.ok:
        raise _pending()
    if answer.is_inconclusive:
        reason = "Payments cannot be checked just now. Nothing was charged; send the same request again."
        raise Refusal(facilitator.NO_ANSWER, reason, retryable=True, retry_after_seconds=5)
    raise quote.refuse(answer.reason, f"The facilitator refused this payment: {answer.reason}.")


def _run(payment: Payment, run: Callable[[], Goods]) -> Goods:
    try:
        goods = run()
    except Exception:
        payments.release(payment)
        raise
    if not goods.chargeable:
        payments.release(payment)
    elif not payments.hold_result(payment, goods.result):
        raise _pending()
    return goods


def _settle(payment: Payment) -> None:
    payment.refresh_from_db()
    answer = facilitator.settle(payment)
    if answer.ok:
        payments.mark_settled(payment, answer.transaction)
    elif answer.is_inconclusive:
        payments.leave_unknown(payment, answer.reason, answer.transaction)
    else:
        payments.mark_failed(payment, answer.reason)


def _settle_again(payment: Payment) -> None:
    """Send a payment to be settled again.

    Safe, as the token spends a nonce once. A refusal now says nothing of the first attempt, so none is final.
    """
    answer = facilitator.settle(payment)
    if answer.ok:
        payments.mark_settled(payment, answer.transaction)
    elif answer.says_spent or facilitator.verify(payment).says_spent:
        payments.mark_settled(payment)
    else:
        payments.leave_unknown(payment, answer.reason, answer.transaction if answer.is_inconclusive else "")


def _hand_over(payment: Payment, quote: Quote, tender: Tender) -> str:
    if payment.state == State.FAILED:
        refusal = quote.refuse(payment.reason, f"This payment could not be settled: {payment.reason}.")
        tender.receipt = refusal.receipt = _receipt(payment, success=False, error_reason=payment.reason)
        raise refusal
    if payment.state != State.SETTLED:
        raise _pending()
    if not payment.result:
        raise quote.refuse("payment_already_used", "This payment was used, and its result is no longer kept.")
    tender.receipt = _receipt(payment, success=True, extra={"receipt": payment.uid})
    return payment.result


def _receipt(payment: Payment, **outcome: Any) -> dict[str, Any]:
    payer, network = payment.payload["payload"]["authorization"]["from"], payment.requirements["network"]
    return wire(SettleResponse(payer=payer, transaction=payment.transaction, network=network, **outcome))


def _pending() -> Refusal:
    """The refusal for a payment in progress. Never a challenge, which a client would answer by paying again."""
    reason = "This payment is still being handled. Do not pay again: send the same request with the same payment."
    return Refusal("payment_pending", reason, retryable=True, retry_after_seconds=2)
