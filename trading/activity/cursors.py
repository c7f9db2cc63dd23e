"""A reader's place in the stream, sealed so that it shows nothing and works for nobody else."""

import struct
from base64 import b32decode, b32encode
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from accounts.audit.chain import sign
from core.errors import Refusal, invalid
from trading.activity.audience import Audience

PREFIX = "cur_"
ALL_ROWS = 0xFFFF
_LAYOUT = struct.Struct(">QH4s")


class Place(NamedTuple):
    """Just after so many rows of an audit entry."""

    seq: int
    rows_read: int
    # The start of the entry's hash, which tells it from one that took its number after a restore.
    mark: bytes

    @classmethod
    def after(cls, seq: int, entry_hash: str, rows_read: int = ALL_ROWS) -> "Place":
        return cls(seq, rows_read, bytes.fromhex(entry_hash[:8]).ljust(4, b"\0"))


BEGINNING = Place.after(0, "")


def seal(place: Place, audience: Audience) -> str:
    sealed = _cipher(audience).encrypt(_LAYOUT.pack(*place), None)
    return PREFIX + b32encode(sealed).decode().lower()


def unseal(cursor: str, audience: Audience) -> Place:
    try:
        return Place(*_LAYOUT.unpack(_cipher(audience).decrypt(b32decode(cursor.removeprefix(PREFIX), True), None)))
    except (ValueError, InvalidTag):
        raise invalid("after", "it must be a cursor that this caller was given, unchanged, or start, or now") from None


def stale() -> Refusal:
    reason = (
        "The server was restored from a backup that is older than this cursor, so some of what was read is undone. "
        "Read positions and orders again, and go on from after=now; or read everything again from after=start."
    )
    return Refusal("stale_cursor", reason, field="after")


def _cipher(audience: Audience) -> AESSIV:
    return AESSIV(bytes.fromhex(sign(["cursor", str(audience.tenant.uid), audience.agent and audience.agent.uid])))
