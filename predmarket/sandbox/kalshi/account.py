"""A Kalshi member, and their one API key."""

import math
from collections.abc import Collection
from datetime import datetime
from random import Random
from uuid import UUID

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa

from predmarket.sandbox.engine.accounts import Account, Cash
from predmarket.sandbox.engine.listings import KALSHI, Market, digest, require_choice
from predmarket.sandbox.engine.matching import Matcher

KEY_TYPES = ("ed25519", "rsa")
RSA_EXPONENT = 65537
PRIME_BITS = 1024
PSS = padding.PSS(padding.MGF1(hashes.SHA256()), salt_length=32)


class KalshiAccount(Account):
    venue = KALSHI
    nets_outcomes = True

    def __init__(
        self,
        matcher: Matcher,
        cash: Cash,
        seed: str,
        *,
        key_type: str = "ed25519",
        scopes: Collection[str] = ("read", "write::trade"),
        region_blocked: bool = False,
        region_expires_at: datetime | None = None,
        collateral_return: bool = False,
        subaccount: int | None = None,
        strict_lock: bool = False,
    ) -> None:
        super().__init__(matcher, cash, region_blocked)
        require_choice("key_type", key_type, KEY_TYPES)
        if subaccount not in (None, *range(64)):
            raise ValueError(f"subaccount must be from 0 to 63, not {subaccount!r}")
        self.subaccount = subaccount  # the one that the key is locked to
        self.strict_lock = strict_lock  # the lock also shuts out the archive and the subaccounts' balances
        self.scopes = list(scopes)
        self.region_expires_at = region_expires_at
        self.collateral_return = collateral_return
        self.settled_at: dict[Market, float] = {}  # when a read first saw each result
        self.user_id = str(UUID(digest("user id", seed)[:32]))
        self.key_type = key_type
        self.use_key(seed)

    def use_key(self, seed: str) -> None:
        random, key_type = Random(seed), self.key_type
        key = (
            _rsa_key(random)
            if key_type == "rsa"
            else ed25519.Ed25519PrivateKey.from_private_bytes(random.randbytes(32))
        )
        form = (
            serialization.PrivateFormat.TraditionalOpenSSL if key_type == "rsa" else serialization.PrivateFormat.PKCS8
        )
        pem = key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
        self._public_key = key.public_key()
        self.identity = str(UUID(digest("key id", seed)[:32]))
        self.secrets = {"key_id": self.identity, "private_key": pem.decode()}

    def may(self, scope: str) -> bool:
        return scope in self.scopes or scope.partition("::")[0] in self.scopes

    def signed(self, text: str, signature: bytes) -> bool:
        try:
            if isinstance(self._public_key, rsa.RSAPublicKey):
                self._public_key.verify(signature, text.encode(), PSS, hashes.SHA256())
            else:
                self._public_key.verify(signature, text.encode())
        except InvalidSignature:
            return False
        return True


def _rsa_key(random: Random) -> rsa.RSAPrivateKey:
    """Make an RSA key from a seed, which the library's own generator cannot."""
    p, q = _prime(random), _prime(random)
    d = pow(RSA_EXPONENT, -1, math.lcm(p - 1, q - 1))
    public = rsa.RSAPublicNumbers(RSA_EXPONENT, p * q)
    return rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public).private_key()


def _prime(random: Random) -> int:
    small_factors = math.factorial(2000)
    while True:
        candidate = random.getrandbits(PRIME_BITS) | 3 << (PRIME_BITS - 2) | 1
        suitable = math.gcd(candidate, small_factors) == 1 and candidate % RSA_EXPONENT != 1
        if suitable and pow(2, candidate - 1, candidate) == 1:
            return candidate
