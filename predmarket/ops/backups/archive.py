"""The backup file. Every later version must be able to read it, so a change to its layout is a new `FORMAT`."""

import json
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel

from core.errors import Refusal

FORMAT = 1
MANIFEST, SECRETS, HEADS = "manifest.json", "secrets.json", "audit-heads"
DATABASE_FILES = {"sqlite": "predmarket.sqlite3", "postgresql": "predmarket.pgdump"}
KEY_CHECK = "backup"
# Its name in `SECRETS`. Only the first release's backups hold it.
CREDENTIALS_KEY = "credentials_key"

_MEMBER = re.compile("|".join([*map(re.escape, [SECRETS, *DATABASE_FILES.values()]), rf"{HEADS}/[0-9a-f-]+\.json"]))


class Manifest(BaseModel):
    format: int = FORMAT
    version: str
    made_at: AwareDatetime
    database: Literal["sqlite", "postgresql"]
    migrations: list[str]
    # `KEY_CHECK`, signed and encrypted, so that a wrong key shows before anything is restored.
    audit_key_check: str
    credentials_key_check: str
    # Where the machine that made the backup keeps that key. Empty if it was a setting.
    credentials_key_copy: str = ""


def pack(manifest: Manifest, folder: Path, target: IO[bytes]) -> None:
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                path.chmod(0o600)
                archive.write(path, path.relative_to(folder))


def unpack(source: IO[bytes], folder: Path) -> Manifest:
    """Extract a backup into `folder`. Every file is read to its end, which checks its checksum."""
    with _readable(), ZipFile(source) as archive:
        stated = json.loads(archive.read(MANIFEST))
        if stated["format"] != FORMAT:
            raise Refusal("backup_too_new", f"this backup has format {stated['format']!r}; upgrade Predmarket first")
        manifest = Manifest.model_validate(stated)
        archive.getinfo(DATABASE_FILES[manifest.database])
        (folder / HEADS).mkdir()
        for name in filter(_MEMBER.fullmatch, archive.namelist()):
            (folder / name).touch(mode=0o600)
            with archive.open(name) as member, (folder / name).open("wb") as copy:
                shutil.copyfileobj(member, copy)
    return manifest


def generated_secrets(folder: Path) -> dict[str, str]:
    with _readable():
        return dict(json.loads((folder / SECRETS).read_text())) if (folder / SECRETS).exists() else {}


def write_secrets(folder: Path, secrets: dict[str, str]) -> None:
    (folder / SECRETS).touch(mode=0o600)
    (folder / SECRETS).write_text(json.dumps(secrets))


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
        raise Refusal("not_a_backup", "this file is not a Predmarket backup, or it is damaged") from None
