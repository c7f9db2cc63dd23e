"""Polymarket's EIP-712 messages, and who signed them. The Ethereum libraries are slow, so they load on first use."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from predmarket.sandbox.engine.listings import Market

if TYPE_CHECKING:
    from eth_account.messages import SignableMessage

PLAIN_KEY, DEPOSIT_WALLET = 0, 3
CHAIN_ID = 137
ORDER = (
    "Order(uint256 salt,address maker,address signer,uint256 tokenId,uint256 makerAmount,uint256 takerAmount,"
    "uint8 side,uint8 signatureType,uint256 timestamp,bytes32 metadata,bytes32 builder)"
)
WALLET_ORDER = (
    "TypedDataSign(Order contents,string name,string version,uint256 chainId,address verifyingContract,bytes32 salt)"
)
CLOB_AUTH = "ClobAuth(address address,string timestamp,uint256 nonce,string message)"
ATTESTATION = "This message attests that I control the given wallet"
SIGNATURE_BYTES = 65
SESSION_HEADER_BYTES = 128
SESSION_SUFFIX = bytes.fromhex("6492" * 16)

type Fields = Mapping[str, object]


class Exchange(NamedTuple):
    version: str
    address: str


EXCHANGES = {
    "v1": Exchange("2", "0xE111180000d2663C0091e4f400237545B87B996B"),
    "neg_risk": Exchange("2", "0xe2222d279d744050d28e00520010520000310F59"),
    "v2": Exchange("3", "0xe3333700cA9d93003F00f0F71f8515005F6c00Aa"),
}


def exchange_of(market: Market) -> str:
    return "neg_risk" if market.version == "v1" and market.event.exclusive else market.version


def address_of(private_key: str) -> str:
    from eth_account import Account

    return str(Account.from_key(private_key).address)


def checksummed(address: str) -> str:
    from eth_utils.address import to_checksum_address

    return to_checksum_address(address)


def attests(address: str, timestamp: str, nonce: int, signature: bytes) -> bool:
    domain = {"name": "ClobAuthDomain", "version": "1", "chainId": CHAIN_ID}
    fields = {"address": address, "timestamp": timestamp, "nonce": nonce, "message": ATTESTATION}
    return _signer(_message(domain, fields, CLOB_AUTH), signature) == address


class SignedOrder:
    """An order's signed fields, read under the domain of the exchange that its market trades on."""

    def __init__(self, market: Market, fields: Fields) -> None:
        from eth_utils.crypto import keccak

        version, contract = EXCHANGES[exchange_of(market)]
        self._domain = {
            "name": "Polymarket CTF Exchange",
            "version": version,
            "chainId": CHAIN_ID,
            "verifyingContract": contract,
        }
        self._fields = fields
        self._plain = _message(self._domain, fields, ORDER)
        self.id = "0x" + keccak(b"\x19\x01" + self._plain.header + self._plain.body).hex()

    def is_signed_by(self, address: str, signature: bytes, *, session_key: bool) -> bool:
        """Whether `address` signed it. Wrappings are rebuilt around the bare signature, to check every byte."""
        if self._fields["signatureType"] != DEPOSIT_WALLET:
            return _signer(self._plain, signature) == address
        bare = signature[SESSION_HEADER_BYTES if session_key else 0 :][:SIGNATURE_BYTES]
        wrapped = bare + self._plain.header + self._plain.body + ORDER.encode() + len(ORDER).to_bytes(2)
        if session_key:
            header = b"".join(word.to_bytes(32) for word in (int(address, 16), 0, 96, len(wrapped)))
            wrapped = header + wrapped + bytes(-len(wrapped) % 32) + SESSION_SUFFIX
        envelope = {
            "contents": self._fields,
            "name": "DepositWallet",
            "version": "1",
            "chainId": CHAIN_ID,
            "verifyingContract": self._fields["signer"],
            "salt": bytes(32),
        }
        message = _message(self._domain, envelope, WALLET_ORDER, ORDER)
        return signature == wrapped and _signer(message, bare) == address


def _message(domain: Fields, fields: Fields, *type_strings: str) -> "SignableMessage":
    from eth_account.messages import encode_typed_data

    types = {
        name: [dict(zip(("type", "name"), member.split(), strict=True)) for member in members.split(",")]
        for name, members in (text.removesuffix(")").split("(") for text in type_strings)
    }
    return encode_typed_data(dict(domain), types, dict(fields))


def _signer(message: "SignableMessage", signature: bytes) -> str | None:
    from eth_account import Account
    from eth_keys.exceptions import BadSignature
    from eth_utils.exceptions import ValidationError

    # The library would also take a recovery byte of 0 or 1, which the contracts do not.
    if len(signature) != SIGNATURE_BYTES or signature[-1] not in (27, 28):
        return None
    try:
        return str(Account.recover_message(message, signature=signature))
    except (BadSignature, ValidationError, ValueError):
        return None
