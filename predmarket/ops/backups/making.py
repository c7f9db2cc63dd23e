"""Taking a backup while the server runs. It uses no model, so it works on a database that is not upgraded yet."""

import shutil
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from accounts.audit import heads
from accounts.audit.chain import sign
from core import config
from core.errors import Refusal
from predmarket.ops.backups import postgres, sqlite
from predmarket.ops.backups.archive import DATABASE_FILES, HEADS, KEY_CHECK, SECRETS, Manifest
from predmarket.ops.database import where_data_is
from trading.custody.cipher import cipher


def collect(folder: Path) -> Manifest:
    applied = MigrationRecorder(connection).applied_migrations()
    if not applied:
        raise Refusal("not_found", f"there is no deployment in {where_data_is()}")
    manifest = Manifest(
        version=version("predmarket"),
        made_at=timezone.now(),
        database="postgresql" if settings.CONFIG.database_url else "sqlite",
        migrations=sorted(map(".".join, applied)),
        audit_key_check=sign(KEY_CHECK),
        credentials_key_check=cipher().encrypt(KEY_CHECK.encode()).decode(),
    )
    if len(secrets_in_settings()) < len(config.SECRET_NAMES):
        shutil.copy(settings.CONFIG.predmarket_home / SECRETS, folder)
    # Heads first: one that was ahead of the database's copy would show as a cut-off tail.
    (folder / HEADS).mkdir()
    for head in heads.folder().glob("*.json"):
        (folder / HEADS / head.name).write_bytes(heads.contents(head))
    if settings.CONFIG.database_url:
        postgres.dump(settings.CONFIG.database_url, folder / DATABASE_FILES["postgresql"])
    else:
        sqlite.snapshot(settings.CONFIG.sqlite_path, folder / DATABASE_FILES["sqlite"])
    return manifest


def secrets_in_settings() -> list[str]:
    """The names of the secrets that the operator set, which stay out of the backup."""
    given = config.read()
    return [name.upper() for name in config.SECRET_NAMES if getattr(given, name)]
