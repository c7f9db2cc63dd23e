"""Which wallet a key owns. Polymarket's factories deploy each at an address that follows from its owner's."""

from enum import IntEnum

from eth_utils.crypto import keccak

PROXY_FACTORY = "ab45c5a4b0c941a2f231c04c3f49182e1a254052"
PROXY_CODE = (
    f"3d3d606380380380913d393d73{PROXY_FACTORY}5af4602a57600080fd5b602d8060366000396000f3363d3d373d3d3d363d73"
    f"44e999d5c2f66ef0861317f9a4805ac2e90aeb4f5af43d82803e903d91602b57fd5bf352e831dd{32:064x}{0:064x}"
)
SAFE_FACTORY = "aacfeea03eb1561c4e67d661e40682bd20e3541b"
SAFE_CODE_HASH = "2bce2127ff07fb632d16c8347c4ebf501f4841168bed00d9e6ef715ddb6fcecf"
DEPOSIT_FACTORY = "00000000000fb5c9adea0298d729a0cb3823cc07"
# ERC-1967 proxies: the earlier one points to its implementation, and the later one to a beacon.
DEPOSIT_CODES = (
    "61007d3d8160233d397358ca52ebe0dadfdf531cde7062e76746de4db1eb6009"
    "5155f3363d3d373d3d363d7f360894a13ba1a3210667c828492db98dca3e2076"
    "cc3735a920a3ca505d382bbc545af43d6000803e6038573d6000fd5b3d6000f3",
    "6100923d8160233d39737a18edfe055488a3128f01f563e5b479d92ffc3a60195155f3363d3d373d3d363d602036600436635c60da"
    "1b60e01b36527fa3f0ad74e5423aebfd80d3ef4346578335a9a72aeaee59ff6c"
    "b3582b35133d50545afa5036515af43d6000803e604d573d6000fd5b3d6000f3",
)


class SignatureType(IntEnum):
    PLAIN_KEY = 0
    PROXY = 1
    SAFE = 2
    DEPOSIT_WALLET = 3


def owned_wallets(key_address: str) -> dict[str, SignatureType]:
    """By address in lower case. A key that trades from any other wallet is a session key."""
    owner = key_address.lower().removeprefix("0x")
    arguments = f"{DEPOSIT_FACTORY:0>64}{owner:0>64}"
    return {
        f"0x{owner}": SignatureType.PLAIN_KEY,
        _deployed(PROXY_FACTORY, owner, _hash(PROXY_CODE)): SignatureType.PROXY,
        _deployed(SAFE_FACTORY, f"{owner:0>64}", SAFE_CODE_HASH): SignatureType.SAFE,
        **{
            _deployed(DEPOSIT_FACTORY, arguments, _hash(code + arguments)): SignatureType.DEPOSIT_WALLET
            for code in DEPOSIT_CODES
        },
    }


def _deployed(factory: str, seed: str, code_hash: str) -> str:
    """The address that CREATE2 gives."""
    return "0x" + _hash(f"ff{factory}{_hash(seed)}{code_hash}")[-40:]


def _hash(digits: str) -> str:
    return keccak(hexstr=digits).hex()
