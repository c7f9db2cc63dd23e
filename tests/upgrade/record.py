"""Writes one database's fixture: `record FOLDER [POSTGRES_URL]`. Only the release runs this, through `remake`."""

import gzip
import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import django
import time_machine
from django.db import connection

from predmarket.sandbox import Sandbox
from tests.upgrade.installation import Installation
from tests.upgrade.venues import venues_after_downtime
from tests.upgrade.views import read_views
from tests.upgrade.world import STARTED_AT, build


def store(fixture, scratch, postgres):
    with time_machine.travel(STARTED_AT) as clock:
        world, accounts = build()
        with Sandbox(world) as sandbox, Installation(scratch / "first", sandbox, postgres) as installation:
            os.environ.update(installation.env, DJANGO_SETTINGS_MODULE="predmarket.settings")
            os.chdir(installation.folder)
            django.setup()
            from tests.upgrade.story import Story

            cast = Story(world, accounts, clock).tell()
            connection.close()
            shutil.move("backup.zip", fixture)
            shutil.make_archive(fixture / "data-folder", "zip", installation.home)
    return cast


def main(fixture, postgres=""):
    with TemporaryDirectory() as scratch:
        cast = store(fixture, Path(scratch), postgres)
        with (
            venues_after_downtime(cast) as (sandbox, _),
            Installation(Path(scratch) / "second", sandbox, postgres) as installation,
        ):
            installation.put_in_place(fixture)
            installation.serve()
            recorded = {"cast": cast, "verified": installation.run("audit", "verify")}
            recorded["views"] = read_views(installation, cast)
    (fixture / "recorded.json.gz").write_bytes(gzip.compress(json.dumps(recorded, indent=1).encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
