"""Where Polymarket's factories would deploy a key's wallet. Of the two kinds of Deposit Wallet, this is the later."""

from predmarket.sandbox.polymarket.wallet.signatures import checksummed

FACTORIES = {
    1: bytes.fromhex("aB45c5A4B0c941a2F231C04C3f49182e1A254052"),
    2: bytes.fromhex("aacFeEa03eb1561C4e67d661e40682Bd20E3541b"),
    3: bytes.fromhex("00000000000Fb5C9ADea0298D729A0CB3823Cc07"),
}
PROXY = (
    bytes.fromhex("3d3d606380380380913d393d73")
    + FACTORIES[1]
    + bytes.fromhex("5af4602a57600080fd5b602d8060366000396000f3363d3d373d3d3d363d73")
    + bytes.fromhex("44e999d5c2F66Ef0861317f9A4805AC2e90aEB4f 5af43d82803e903d91602b57fd5bf352e831dd")
    + (32).to_bytes(32)
    + bytes(32)
)
SAFE_HASH = bytes.fromhex("2bce2127ff07fb632d16c8347c4ebf501f4841168bed00d9e6ef715ddb6fcecf")
BEACON_PROXY = bytes.fromhex(
    "6100923d8160233d3973 7A18EDfe055488A3128f01F563e5B479D92ffc3a 60195155f3363d3d373d3d363d602036600436635c60da"
    "1b60e01b36527fa3f0ad74e5423aebfd80d3ef4346578335a9a72aeaee59ff6cb3582b35133d50545afa5036515af43d6000803e604d"
    "573d6000fd5b3d6000f3"
)


def wallet_of(address: str, signature_type: int) -> str:
    from eth_utils.crypto import keccak

    if signature_type not in FACTORIES:
        return address
    factory, owner = FACTORIES[signature_type], bytes.fromhex(address[2:])
    words = bytes(12) + factory + bytes(12) + owner
    salt, code_hash = {
        1: (owner, keccak(PROXY)),
        2: (words[32:], SAFE_HASH),
        3: (words, keccak(BEACON_PROXY + words)),
    }[signature_type]
    return checksummed(keccak(b"\xff" + factory + keccak(salt) + code_hash)[12:].hex())
