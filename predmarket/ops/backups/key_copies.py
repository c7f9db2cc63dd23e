"""Copies of generated CREDENTIALS_KEYs. A backup holds none, so they are kept where losing the data folder spares them.

It needs no settings, since a restore looks for the key before they are loaded.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from cryptography.fernet import InvalidToken
from platformdirs import user_config_path

from predmarket.ops.backups.archive import CREDENTIALS_KEY, SECRETS, Manifest
from trading.custody.cipher import fernet


def folder() -> Path:
    # Not "predmarket": on macOS and Windows that is the default data folder.
    return user_config_path("predmarket-keys")


def path_of(key: str) -> Path:
    return folder() / f"credentials-{hashlib.sha256(key.encode()).hexdigest()[:16]}.key"


def keep(key: str) -> None:
    """Write a key's copy, which only this user can read. Raises `OSError`."""
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=folder(), delete=False) as draft:
        draft.write(f"{key}\n")
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path_of(key))


def on_this_machine(home: Path) -> list[str]:
    """Every generated key at hand: the copies, the data folder's, and those that restores have set aside."""
    keys = []
    for path in folder().glob("*.key"):
        with suppress(OSError, ValueError):
            keys.append(path.read_text().strip())
    for path in (home / SECRETS, *home.glob(f"replaced-*/{SECRETS}")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            keys.append(str(json.loads(path.read_text())[CREDENTIALS_KEY]))
    return keys


def opening(manifest: Manifest, keys: Iterable[str]) -> str | None:
    """The one of these keys under which the backup was made."""
    for key in keys:
        with suppress(InvalidToken):
            fernet(key).decrypt(manifest.credentials_key_check)
            return key
    return None


def whereabouts(manifest: Manifest) -> str:
    """Where the operator can find the backup's key."""
    if not manifest.credentials_key_copy:
        return "a setting of the server that made the backup"
    return (
        f"the text of {manifest.credentials_key_copy} on the machine that made the backup, "
        f"and also {CREDENTIALS_KEY} in its data folder's {SECRETS}"
    )
