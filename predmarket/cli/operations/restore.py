"""`predmarket restore`: restore a backup. It loads Django once the backup has supplied the secrets."""

import os
import secrets
import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import django

from core import config
from core.errors import Refusal
from predmarket.ops.backups import key_copies
from predmarket.ops.backups.archive import CREDENTIALS_KEY, Manifest, generated_secrets, unpack, write_secrets


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="- reads standard input")
    parser.add_argument("--replace", action="store_true", help="set aside what the data folder holds")


def run(options: Namespace) -> None:
    given = config.read()
    try:
        given.predmarket_home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".restore-", dir=given.predmarket_home) as scratch:
            manifest = _unpack(options.file, folder := Path(scratch))
            old_keys = key_copies.on_this_machine(given.predmarket_home)
            old_keys += filter(None, [generated_secrets(folder).get(CREDENTIALS_KEY)])
            _adopt_secrets(given, manifest, folder, old_keys)
            django.setup()
            from predmarket.ops.backups.restoring import restore  # Needs the apps loaded.

            restore(manifest, folder, replace=options.replace, old_keys=old_keys)
    except OSError as error:
        raise Refusal("restore_failed", f"{error.filename or 'cannot restore'}: {error.strerror}") from None
    from predmarket.ops.verification import verify_deployment

    verify_deployment()


def _unpack(typed: str, folder: Path) -> Manifest:
    if typed != "-":
        with Path(typed).expanduser().open("rb") as file:
            return unpack(file, folder)
    # A zip file is read from its end, which a pipe does not allow.
    with TemporaryFile(dir=folder) as spool:
        shutil.copyfileobj(sys.stdin.buffer, spool)
        return unpack(spool, folder)


def _adopt_secrets(given: config.Config, manifest: Manifest, folder: Path, old_keys: list[str]) -> None:
    """Put the secrets that are not settings in the environment, and complete the backup's file of them."""
    generated = generated_secrets(folder)
    missing = [name for name in config.SECRET_NAMES if not getattr(given, name)]
    # With DATABASE_URL they must be settings, or the restored server would not start.
    held = {*generated, CREDENTIALS_KEY} if generated and not given.database_url else set()
    if needed := [name for name in missing if name not in held]:
        raise Refusal("key_needed", f"to restore this backup, set {_to_set(needed, manifest, generated)}")
    if generated and CREDENTIALS_KEY not in generated:
        # A generated key that is given as a setting for this one command is still the deployment's afterwards.
        candidates = [*old_keys, given.credentials_key] if manifest.credentials_key_copy else old_keys
        generated[CREDENTIALS_KEY] = key_copies.opening(manifest, candidates) or secrets.token_urlsafe(48)
        write_secrets(folder, generated)
    os.environ.update({name.upper(): generated[name] for name in missing})


def _to_set(missing: list[str], manifest: Manifest, generated: dict[str, str]) -> str:
    def where(name: str) -> str:
        if name in generated:
            return "in its secrets.json"
        return key_copies.whereabouts(manifest) if name == CREDENTIALS_KEY else "a setting of the server that made it"

    return "; ".join(f"{name.upper()}, which is {where(name)}" for name in missing)
