"""Polymarket's signatures: on an order, on a request for API credentials (L1), and on each private request (L2)."""

import base64
import hmac
from typing import Any, NamedTuple

from eth_abi.abi import encode
from eth_account import Account
from eth_account.messages import SignableMessage, encode_typed_data
from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

from markets.venues.polymarket.live.credential import CURVE_ORDER, PolymarketCredential
from markets.venues.polymarket.live.wallets import SignatureType, owned_wallets

CHAIN_ID = 137
ZERO_WORD = "0x" + "00" * 32
ORDER = (
    "Order(uint256 salt,address maker,address signer,uint256 tokenId,uint256 makerAmount,uint256 takerAmount,"
    "uint8 side,uint8 signatureType,uint256 timestamp,bytes32 metadata,bytes32 builder)"
)
ENVELOPE = (
    "TypedDataSign(Order contents,string name,string version,uint256 chainId,address verifyingContract,bytes32 salt)"
)
ATTESTATION = "ClobAuth(address address,string timestamp,uint256 nonce,string message)"
SESSION_MARK = bytes.fromhex("6492") * 16
CONDITIONAL_TOKENS = "0x4D97DCd97eC945f40cF65F87097ACe5EA0476045"
POSITION_MANAGER = "0x006F54F7f9A22e0000CC2AB60031000000ae9fEF"


class Exchange(NamedTuple):
    markets: str
    version: str
    address: str
    # The contract that holds the shares which it trades.
    shares: str = CONDITIONAL_TOKENS


STANDARD = Exchange("standard markets", "2", "0xE111180000d2663C0091e4f400237545B87B996B")
NEG_RISK = Exchange("negative-risk markets", "2", "0xe2222d279d744050d28e00520010520000310F59")
PROTOCOL_V2 = Exchange("Protocol V2 markets", "3", "0xe3333700cA9d93003F00f0F71f8515005F6c00Aa", POSITION_MANAGER)
EXCHANGES = (STANDARD, NEG_RISK, PROTOCOL_V2)


class Key:
    """A private key, and the wallet that it trades from."""

    def __init__(self, credential: PolymarketCredential) -> None:
        self._account = Account.from_key(credential.private_key)
        self.address: str = self._account.address
        self.wallet = to_checksum_address(credential.funder)
        owned = owned_wallets(self.address)
        self.is_session_key = credential.funder not in owned
        self.signature_type = owned.get(credential.funder, SignatureType.DEPOSIT_WALLET)

    def sign_order(
        self,
        exchange: Exchange,
        token: str,
        *,
        buys: bool,
        gives: int,
        wants: int,
        salt: int,
        timestamp_ms: int,
        builder: str = ZERO_WORD,
    ) -> tuple[str, dict[str, Any]]:
        """The order's id, and its fields as they are posted. Amounts are in millionths."""
        by_wallet = self.signature_type == SignatureType.DEPOSIT_WALLET
        order = {
            "salt": salt,
            "maker": self.wallet,
            "signer": self.wallet if by_wallet else self.address,
            "tokenId": int(token),
            "makerAmount": gives,
            "takerAmount": wants,
            "side": 0 if buys else 1,
            "signatureType": int(self.signature_type),
            "timestamp": timestamp_ms,
            "metadata": ZERO_WORD,
            "builder": builder,
        }
        domain = _domain("Polymarket CTF Exchange", exchange.version, verifyingContract=exchange.address)
        message = encode_typed_data(domain, _types(ORDER), order)
        signature = self._for_wallet(domain, order, message) if by_wallet else self._sign(message)
        as_text = {name: str(order[name]) for name in ("tokenId", "makerAmount", "takerAmount", "timestamp")}
        posted = order | as_text | {"side": "BUY" if buys else "SELL", "signature": f"0x{signature.hex()}"}
        return "0x" + keccak(b"\x19\x01" + message.header + message.body).hex(), posted

    def is_owners_key(self, secret: str) -> bool:
        """Whether these 32 bytes, taken as a private key, own the wallet."""
        return 0 < int(secret, 16) < CURVE_ORDER and self.wallet.lower() in owned_wallets(
            Account.from_key(secret).address
        )

    def attest(self, method: str, path: str, body: str, at: float) -> dict[str, str]:
        now, statement = str(int(at)), "This message attests that I control the given wallet"
        fields = {"address": self.address, "timestamp": now, "nonce": 0, "message": statement}
        signature = self._sign(encode_typed_data(_domain("ClobAuthDomain", "1"), _types(ATTESTATION), fields))
        return {
            "POLY_ADDRESS": self.address,
            "POLY_SIGNATURE": f"0x{signature.hex()}",
            "POLY_TIMESTAMP": now,
            "POLY_NONCE": "0",
        }

    def _for_wallet(self, domain: dict[str, Any], order: dict[str, Any], plain: SignableMessage) -> bytes:
        """ERC-7739: the wallet checks a signature over the order inside an envelope that names the wallet."""
        envelope = _domain("DepositWallet", "1", verifyingContract=self.wallet, salt=ZERO_WORD, contents=order)
        signature = self._sign(encode_typed_data(domain, _types(ENVELOPE, ORDER), envelope))
        signature += plain.header + plain.body + ORDER.encode() + len(ORDER).to_bytes(2)
        if self.is_session_key:
            return encode(["address", "uint256", "bytes"], [self.address, 0, signature]) + SESSION_MARK
        return signature

    def _sign(self, message: SignableMessage) -> bytes:
        return bytes(self._account.sign_message(message).signature)


def request_headers(
    address: str, credential: PolymarketCredential, method: str, path: str, body: str, at: float
) -> dict[str, str]:
    now, secret = str(int(at)), base64.urlsafe_b64decode(credential.api_secret + "==")
    signature = hmac.digest(secret, f"{now}{method}{path}{body}".encode(), "sha256")
    return {
        "POLY_ADDRESS": address,
        "POLY_API_KEY": credential.api_key,
        "POLY_PASSPHRASE": credential.api_passphrase,
        "POLY_TIMESTAMP": now,
        "POLY_SIGNATURE": base64.urlsafe_b64encode(signature).decode(),
    }


def _domain(name: str, version: str, **more: Any) -> dict[str, Any]:
    return {"name": name, "version": version, "chainId": CHAIN_ID, **more}


def _types(*declarations: str) -> dict[str, list[dict[str, str]]]:
    types = {}
    for declaration in declarations:
        struct, _, members = declaration.rstrip(")").partition("(")
        types[struct] = [{"type": kind, "name": name} for kind, name in map(str.split, members.split(","))]
    return types
