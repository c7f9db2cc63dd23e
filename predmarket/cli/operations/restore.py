"""`predmarket restore`: restore a backup. It loads Django once the backup has supplied the secrets."""

import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import django

from core import config
from core.errors import Refusal
from predmarket.ops.backups.archive import Manifest, generated_secrets, unpack


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="- reads standard input")
    parser.add_argument("--replace", action="store_true", help="set aside what the data folder holds")


def run(options: Namespace) -> None:
    given = config.read()
    try:
        given.predmarket_home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".restore-", dir=given.predmarket_home) as scratch:
            manifest = _unpack(options.file, folder := Path(scratch))
            _adopt_secrets(given, generated_secrets(folder))
            django.setup()
            from predmarket.ops.backups.restoring import restore  # Needs the apps loaded.

            restore(manifest, folder, replace=options.replace)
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


def _adopt_secrets(given: config.Config, generated: dict[str, str]) -> None:
    missing = [name for name in config.SECRET_NAMES if not getattr(given, name)]
    # With DATABASE_URL they must be settings, or the restored server would not start.
    if needed := [name.upper() for name in missing if given.database_url or name not in generated]:
        where = "they are in its secrets.json" if generated else "it was made with them as settings"
        raise Refusal("key_needed", f"set {', '.join(needed)} to restore this backup: {where}")
    os.environ.update({name.upper(): generated[name] for name in missing})
