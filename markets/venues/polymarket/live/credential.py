"""A Polymarket key, read as people paste it. No message ever quotes what was typed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from core.errors import invalid
from core.text import bare
from markets.venues.broker import CredentialField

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

    form: ClassVar[tuple[CredentialField, ...]] = (
        CredentialField(
            "funder",
            "Wallet address",
            "The address that holds the funds, from your Polymarket profile. It starts with 0x.",
        ),
        CredentialField(
            "private_key", "Private key", "A session key of that wallet, which can trade but not withdraw.", "password"
        ),
        CredentialField(
            "builder_code",
            "Builder code",
            "Only if orders should carry one. It is public, and its owner may charge a fee on each trade.",
            required=False,
        ),
    )

    @classmethod
    def parse(cls, typed: Mapping[str, str]) -> Self:
        key = _hex(typed.get("private_key", ""), 64)
        if not key or not 0 < int(key, 16) < CURVE_ORDER:
            raise invalid("private_key", "must be 64 hexadecimal digits, not an address, an API key or a seed phrase")
        api = [bare(typed.get(name, "")) for name in API_FIELDS]
        funder, builder = address("funder", typed.get("funder", "")), builder_code(typed.get("builder_code", ""), key)
        given = dict(zip(API_FIELDS, api, strict=True)) if is_api_credential(*api) else {}
        return cls(key, funder, **given, builder_code=builder)

    def sees_orders_of(self, other: Self) -> bool:
        """A key may see only its own."""
        return self.private_key == other.private_key


def address(name: str, typed: str) -> str:
    """Read a Polygon address, into lower case."""
    if found := _hex(typed, 40):
        return found
    raise invalid(name, "must be a Polygon address: 0x and 40 hexadecimal digits")


def builder_code(typed: str, private_key: str) -> str:
    """Read a builder code. Empty for none, which is also what a code of zeros means."""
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
