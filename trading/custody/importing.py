"""Reading a Polymarket setup from the variables that other trading tools use. No message quotes a value."""

import io
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from dotenv.parser import parse_stream

from core.errors import Refusal
from core.text import bare
from markets.venues.polymarket.live.credential import API_FIELDS, PolymarketCredential, address, builder_code
from markets.venues.polymarket.live.signing import Key
from markets.venues.polymarket.settings import Settings

NAMES = {
    "private_key": ("PM_PRIVATE_KEY",),
    "funder": ("PM_FUNDER_ADDRESS", "POLYMARKET_FUNDER"),
    "address": ("PM_ADDRESS",),
    "signature_type": ("PM_SIGNATURE_TYPE",),
    "api_key": ("PM_API_KEY", "CLOB_API_KEY", "POLYMARKET_API_KEY"),
    "api_secret": ("PM_SECRET", "CLOB_SECRET", "POLYMARKET_SECRET"),
    "api_passphrase": ("PM_PASSPHRASE", "CLOB_PASSPHRASE"),
    "builder_code": ("PM_BUILDER_CODE",),
    "clob_base": ("PM_CLOB_BASE",),
    "trading_enabled": ("PM_TRADING_ENABLED",),
}
FIELDS = {name: field for field, names in NAMES.items() for name in names}
ANY_ADDRESS = "0x" + "00" * 20

type Variables = Iterable[tuple[str, str]]


def read_env_file(path: Path) -> Variables:
    """Every assignment, in order. A line that cannot be read stops it only if it may be one of ours."""
    try:
        text = path.expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        raise _problem(f"--env-file: cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise _problem("--env-file: it is not UTF-8 text; save it as UTF-8") from None
    for binding in parse_stream(io.StringIO(text)):
        line = binding.original.string
        if binding.key and binding.value is not None:
            yield binding.key, binding.value
        elif (binding.error or binding.key) and (name := next((name for name in FIELDS if name in line.upper()), None)):
            raise _problem(f"--env-file: the line with {name} is not of the form NAME=value")


def read_setup(variables: Variables) -> tuple[dict[str, str], list[str]]:
    """What `enter_credential` takes, and notes on whatever was left out."""
    values, names = _gather(variables)
    if "private_key" not in values:
        raise _problem("PM_PRIVATE_KEY is not set. Orders are signed with it: an API key alone cannot trade")
    notes = []
    try:
        builder_code(values.get("builder_code", ""), values["private_key"])
    except Refusal as refusal:
        del values["builder_code"]
        notes.append(
            f"Orders carry no builder code. {refusal.reason.replace('builder_code', names['builder_code'], 1)}"
        )
    try:
        signer = Key(PolymarketCredential.parse(values | {"funder": ANY_ADDRESS})).address.lower()
        stated = address("address", values["address"]) if "address" in values else signer
        credential = PolymarketCredential.parse({"funder": stated} | values)
    except Refusal as refusal:
        field = refusal.details["field"]
        raise _problem(refusal.reason.replace(field, names[field], 1).removesuffix(".")) from None
    if stated not in (signer, credential.funder):
        raise _problem("PM_ADDRESS is neither the address of PM_PRIVATE_KEY nor the funder's")
    _check_signature_type(values.get("signature_type"), Key(credential))
    return asdict(credential), notes + _notes(values, credential)


def _gather(variables: Variables) -> tuple[dict[str, str], dict[str, str]]:
    """Each field's value, and the name that it came under."""
    values: dict[str, str] = {}
    names: dict[str, str] = {}
    for typed_name, typed in variables:
        name, value = bare(typed_name).upper(), bare(typed)
        if (field := FIELDS.get(name)) and value:
            earlier = names.setdefault(field, name)
            if values.setdefault(field, value).lower() != value.lower():
                clash = (
                    f"{name} is set twice, to different values" if earlier == name else f"{earlier} and {name} differ"
                )
                raise _problem(f"{clash}; keep the right one")
    return values, names


def _check_signature_type(stated: str | None, key: Key) -> None:
    """Refuse a stated type other than the one that follows from the key and the wallet."""
    if stated is None or stated == str(key.signature_type.value):
        return
    if stated not in ("0", "1", "2", "3"):
        raise _problem("PM_SIGNATURE_TYPE must be 0, 1, 2 or 3")
    if key.wallet == key.address:
        raise _problem(f"PM_SIGNATURE_TYPE is {stated}, which needs the wallet's address in PM_FUNDER_ADDRESS")
    found = (
        "does not own that wallet" if key.is_session_key else f"and the funder are of type {key.signature_type.value}"
    )
    raise _problem(f"PM_SIGNATURE_TYPE is {stated}, but PM_PRIVATE_KEY {found}")


def _notes(values: dict[str, str], credential: PolymarketCredential) -> list[str]:
    notes = []
    if any(field in values for field in API_FIELDS) and not credential.api_key:
        notes.append("The API key, secret and passphrase are incomplete, so the private key's own are used.")
    if values.get("clob_base", "").rstrip("/") not in ("", Settings.current().polymarket_clob_url):
        notes.append("PM_CLOB_BASE is not imported: orders go to POLYMARKET_CLOB_URL, which differs from it.")
    if "trading_enabled" in values:
        notes.append("PM_TRADING_ENABLED has no effect here.")
    return notes


def _problem(reason: str) -> Refusal:
    return Refusal("invalid_argument", reason)
