"""A Polymarket wallet, and the one key that may trade from it."""

import base64
from collections.abc import Collection, Mapping
from datetime import date
from decimal import Decimal
from uuid import UUID

from predmarket.sandbox.engine.accounts import Account, Cash
from predmarket.sandbox.engine.book import Number
from predmarket.sandbox.engine.listings import POLYMARKET, Market, digest, require_choice
from predmarket.sandbox.engine.matching import Matcher
from predmarket.sandbox.polymarket.wallet.addresses import wallet_of
from predmarket.sandbox.polymarket.wallet.signatures import DEPOSIT_WALLET, EXCHANGES, address_of, checksummed


class PolymarketAccount(Account):
    venue = POLYMARKET
    nets_outcomes = False

    def __init__(
        self,
        matcher: Matcher,
        cash: Cash,
        seed: str,
        *,
        signature_type: int = DEPOSIT_WALLET,
        session_key: bool | None = None,
        missing_allowances: Collection[str] = (),
        missing_share_approvals: Collection[str] = (),
        stale_balance: bool = False,
        stale_shares: bool = False,
        auto_redeem: bool = True,
        builders: Mapping[str, tuple[int, int]] | None = None,
        prefixed_statuses: bool = False,
        website_blocked: bool = False,
        allow_listed: bool = True,
        region_blocked: bool = False,
        unwrapped_usdc: Number = "0",
    ) -> None:
        super().__init__(matcher, cash, region_blocked)
        if signature_type not in range(4):
            raise ValueError(f"signature_type must be from 0 to 3, not {signature_type!r}")
        if session_key and signature_type != DEPOSIT_WALLET:
            raise ValueError("only signature type 3 has session keys")
        for exchange in (*missing_allowances, *missing_share_approvals):
            require_choice("an allowance", exchange, tuple(EXCHANGES))
        self.signature_type = signature_type
        self.session_key = signature_type == DEPOSIT_WALLET if session_key is None else session_key
        self.missing_allowances = set(missing_allowances)
        self.missing_share_approvals = set(missing_share_approvals)
        self.stale_balance = stale_balance
        self.stale_shares = stale_shares
        self.cached_shares: dict[str, Decimal] = {}  # by token, as last updated
        self.auto_redeem = auto_redeem
        self.redeemed_by_hand: set[Market] = set()
        self.builders = dict(builders or {})  # by code: basis points as maker and as taker
        self.prefixed_statuses = prefixed_statuses
        self.website_blocked = website_blocked
        self.allow_listed = allow_listed
        self.nonces: set[int] = set()  # those that API credentials were made with
        self.seen: set[str] = set()  # the ids of well-signed orders, accepted or not
        self.unwrapped_usdc = Decimal(unwrapped_usdc)
        self.rewards: dict[tuple[date, Market], Number] = {}
        self.funder = checksummed(digest("wallet", seed)[:40]) if self.session_key else ""
        self.use_key(seed)

    def use_key(self, seed: str) -> None:
        if self.funder and not self.session_key:
            raise ValueError("only a session key can be replaced")
        private_key = f"0x{digest('private key', seed)}"
        self.address = address_of(private_key)
        self.funder = self.funder or wallet_of(self.address, self.signature_type)
        self.identity = self.address.lower()
        self.secrets = {
            "private_key": private_key,
            "funder": self.funder,
            "signature_type": str(self.signature_type),
            "session_key": str(self.session_key).lower(),
        }

    def redeem(self, market: Market) -> None:
        """Cashes in a resolved market's shares, as the wallet's owner would."""
        self.redeemed_by_hand.add(market)

    def redeems(self, market: Market) -> bool:
        return self.auto_redeem or market in self.redeemed_by_hand

    def credentials(self, nonce: int) -> dict[str, str]:
        source = f"{self.secrets['private_key']}:{nonce}"
        return {
            "apiKey": str(UUID(digest("api key", source)[:32])),
            "secret": base64.urlsafe_b64encode(bytes.fromhex(digest("secret", source))).decode(),
            "passphrase": digest("passphrase", source),
        }
