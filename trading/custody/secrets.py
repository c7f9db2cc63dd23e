"""Each venue's secrets, read as people paste them. No message ever quotes what was typed."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_der_private_key

from core.config import PrivateKey
from core.errors import invalid
from core.text import visible_text
from core.vocabulary import Venue

CURVE_ORDER = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141
API_FIELDS = ("api_key", "api_secret", "api_passphrase")


@dataclass(frozen=True, repr=False)
class PolymarketCredential:
    private_key: str
    funder: str
    # Made from the private key when it is first tested, unless they come with it.
    api_key: str = ""
    api_secret: str = ""
    api_passphrase: str = ""
    builder_code: str = ""

    @classmethod
    def parse(cls, typed: Mapping[str, str]) -> Self:
        key = _hex(typed.get("private_key", ""), 64)
        if not key or not 0 < int(key, 16) < CURVE_ORDER:
            raise invalid("private_key", "must be 64 hexadecimal digits, not an address, an API key or a seed phrase")
        api = [bare(typed.get(name, "")) for name in API_FIELDS]
        funder, builder = address("funder", typed.get("funder", "")), builder_code(typed.get("builder_code", ""), key)
        given = dict(zip(API_FIELDS, api, strict=True)) if is_api_credential(*api) else {}
        return cls(key, funder, **given, builder_code=builder)


@dataclass(frozen=True, repr=False)
class KalshiCredential:
    key_id: str
    # A PEM's contents, without its first and last lines.
    private_key: str

    @classmethod
    def parse(cls, typed: Mapping[str, str]) -> Self:
        key_id = bare(typed.get("key_id", "")).lower()
        if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", key_id):
            raise invalid("key_id", "must be the id that Kalshi shows beside the key: 32 digits in five groups")
        # Pasting and env files turn line breaks into spaces, or into a backslash and a letter.
        credential = cls(key_id, re.sub(r"-----[A-Z ]+-----|\\[rn]|\s", "", bare(typed.get("private_key", ""))))
        try:
            credential.load(checked=False)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            problem = "must be the whole text of Kalshi's key file: an RSA or Ed25519 private key with no password"
            raise invalid("private_key", problem) from None
        return credential

    def load(self, *, checked: bool = True) -> PrivateKey:
        """Checking an RSA key is slow, so it is done once, on entry."""
        der = base64.b64decode(self.private_key, validate=True)
        key = load_der_private_key(der, None, unsafe_skip_rsa_key_validation=checked)
        if not isinstance(key, RSAPrivateKey | Ed25519PrivateKey):
            raise TypeError("Kalshi has no keys of this kind")
        return key


type Credential = PolymarketCredential | KalshiCredential

KINDS: dict[str, type[Credential]] = {Venue.POLYMARKET: PolymarketCredential, Venue.KALSHI: KalshiCredential}


def address(name: str, typed: str) -> str:
    """In lower case."""
    if found := _hex(typed, 40):
        return found
    raise invalid(name, "must be a Polygon address: 0x and 40 hexadecimal digits")


def builder_code(typed: str, private_key: str) -> str:
    """Empty for none, which is also what a code of zeros means."""
    code = _hex(typed, 64)
    if bare(typed) and not code:
        raise invalid("builder_code", "must be 0x and 64 hexadecimal digits, as Polymarket's builder settings show it")
    # The two look alike, and a builder code is published with every order.
    if code and code == _hex(private_key, 64):
        raise invalid("builder_code", "must not be the private key")
    return code if code and int(code, 16) else ""


def is_api_credential(key: str, secret: str, passphrase: str) -> bool:
    """Whether these can go into Polymarket's headers at all."""
    plain = all(re.fullmatch(r"[!-~]{1,200}", text) for text in (key, passphrase))
    return plain and bool(re.fullmatch(r"([\w+/-]{4})+([\w+/-]{2,3})?=*", secret, re.ASCII))


def _hex(typed: str, digits: int) -> str:
    text = bare(typed).lower().removeprefix("0x")
    return f"0x{text}" if re.fullmatch(f"[0-9a-f]{{{digits}}}", text) else ""


def bare(typed: str) -> str:
    """Without the quotes and invisible characters that come along with a paste."""
    return visible_text(typed).strip("\"'\u2018\u2019\u201c\u201d ")
