"""A simulated EIP-3009 dollar token, behind the interface through which x402's facilitator reaches a chain."""

import secrets
import threading
from collections import defaultdict
from typing import Any

from eth_abi.abi import decode, encode
from eth_utils.abi import function_signature_to_4byte_selector as selector
from x402.mechanisms.evm.default_assets import get_default_asset
from x402.mechanisms.evm.types import TransactionReceipt

CHAIN_ID = 84532
NETWORK = f"eip155:{CHAIN_ID}"
ASSET = get_default_asset(NETWORK)
# Every address starts with $100, so that any new key can pay.
OPENING_UNITS = 100 * 10**6


class Reverted(Exception):
    def __init__(self, why: str) -> None:
        super().__init__(f"execution reverted: {why}")


class Token:
    def __init__(self) -> None:
        self.balances: defaultdict[str, int] = defaultdict(lambda: OPENING_UNITS)
        self.spent: set[tuple[str, bytes]] = set()
        # Set, it is the hash of every transfer, as when a facilitator settles in batches.
        self.batch_hash = ""
        self._lock = threading.Lock()

    def get_addresses(self) -> list[str]:
        return ["0x" + "fa" * 20]

    def get_chain_id(self) -> int:
        return CHAIN_ID

    def get_code(self, address: str) -> bytes:
        return b"\x01" if address.lower() == ASSET["asset"].lower() else b""

    def read_contract(self, address: str, abi: Any, function_name: str, *args: Any) -> Any:
        if function_name == "tryAggregate":
            return [(True, self._view(data)) for _, data in args[1]]
        return self._check_transfer(address, *args)

    def write_contract(self, address: str, abi: Any, function_name: str, *args: Any, **_: Any) -> str:
        payer, payee, units, _after, _before, nonce, *_signature = args
        with self._lock:
            self._check_transfer(address, *args)
            self.spent.add((payer.lower(), nonce))
            self.balances[payer.lower()] -= units
            self.balances[payee.lower()] += units
        return self.batch_hash or f"0x{secrets.token_hex(32)}"

    def wait_for_transaction_receipt(self, tx_hash: str) -> TransactionReceipt:
        return TransactionReceipt(status=1, block_number=len(self.spent), tx_hash=tx_hash)

    def _check_transfer(self, address: str, *args: Any) -> None:
        """Revert a transfer that the token would refuse. The facilitator checks times and plain signatures."""
        payer, _payee, units, _after, _before, nonce, *signature = args
        if not self.get_code(address) or len(signature) != len("vrs"):
            raise Reverted("invalid signature")
        if (payer.lower(), nonce) in self.spent:
            raise Reverted("authorization is used or canceled")
        if self.balances[payer.lower()] < units:
            raise Reverted("transfer amount exceeds balance")

    def _view(self, call: bytes) -> bytes:
        function, arguments = call[:4], call[4:]
        if function == selector("balanceOf(address)"):
            return encode(["uint256"], [self.balances[decode(["address"], arguments)[0].lower()]])
        if function == selector("authorizationState(address,bytes32)"):
            payer, nonce = decode(["address", "bytes32"], arguments)
            return encode(["bool"], [(payer.lower(), nonce) in self.spent])
        return encode(["string"], [ASSET["name"] if function == selector("name()") else ASSET["version"]])
