"""`predmarket backup`: save the deployment to one file."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.utils import timezone

from core.errors import Refusal
from predmarket.ops.backups.archive import pack


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a new file, a folder to put one in, or - for standard output")


def run(options: Namespace) -> None:
    from predmarket.ops.backups.making import what_to_keep
    from predmarket.ops.database import check_usable

    check_usable()
    try:
        if options.file == "-":
            _to_output()
        else:
            print(_to_file(options.file))
    except OSError as error:
        raise Refusal("backup_failed", f"cannot back up to {options.file}: {error.strerror}") from None
    for note in what_to_keep():
        print(note, file=sys.stderr)


def _to_output() -> None:
    from predmarket.ops.backups.making import collect

    if sys.stdout.isatty():
        raise Refusal("invalid_argument", "a backup is not text; redirect it to a file")
    with TemporaryDirectory(prefix=".backup-", dir=settings.CONFIG.predmarket_home) as folder:
        pack(collect(Path(folder)), Path(folder), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _to_file(typed: str) -> Path:
    """Write the backup to a file, which gets its name only once it is whole and on the disk."""
    from predmarket.ops.backups.making import collect

    target = Path(typed).expanduser()
    if target.is_dir() or typed.endswith(("/", os.sep)):
        target /= f"predmarket-{timezone.now():%Y%m%dT%H%M%SZ}.zip"
    if target.exists():
        raise Refusal("exists", f"{target} exists; choose another name")
    with TemporaryDirectory(prefix=".backup-", dir=target.parent) as scratch:
        folder, draft = Path(scratch, "contents"), Path(scratch, "draft")
        folder.mkdir()
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            pack(collect(folder), folder, file)
            file.flush()
            os.fsync(file.fileno())
        draft.rename(target)
    return target
