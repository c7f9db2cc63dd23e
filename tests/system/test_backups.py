import io
import json
import os
import sqlite3
from argparse import Namespace
from contextlib import closing
from math import inf
from zipfile import ZipFile

import psycopg
import pytest
from django.db import connection

from accounts.actors import SYSTEM
from accounts.audit import heads, trail
from core.config import SECRET_NAMES
from core.errors import Refusal
from predmarket.cli.operations import backup
from predmarket.ops.backups import archive, making, postgres, sqlite
from predmarket.ops.backups.restoring import restore
from predmarket.ops.database import UNFINISHED, migrate
from tests.helpers import ROOT

ON_POSTGRES = bool(os.environ["DATABASE_URL"])
GENERATED = {name.upper(): "" for name in SECRET_NAMES}


def step(deployment, code):
    deployment.script(
        f"import sys; sys.path.insert(0, {str(ROOT)!r})\n"
        "from django.conf import settings; settings.ALLOWED_HOSTS.append('testserver')\n"
        f"from tests.system import backup_steps; backup_steps.{code}"
    )


@pytest.mark.parametrize("deployment", ["fresh"], indirect=True)
@pytest.mark.parametrize("source", ["sqlite", "postgresql"] if ON_POSTGRES else ["sqlite"])
def test_an_older_backup_comes_back_whole_on_record_and_halted(deployment, venues, source):
    venues.race([("0.40", "0.42")] * 3)
    venues.same_bet()
    market, at_venue = venues.market(title="Will zeppelins return?"), venues.world.open_account("polymarket", "100")
    deployment.env |= venues.sandbox.settings() | {"LIVE_TRADING_ENABLED": "true"}
    # No server runs, to send heartbeats.
    venues.world.matcher.heartbeat_seconds = inf
    home, url = deployment.folder / "home", deployment.env["DATABASE_URL"]
    if source == "sqlite":
        deployment.env |= GENERATED | {"DATABASE_URL": ""}
    step(deployment, f"trade_and_back_up({market.id!r}, {at_venue.secrets!r})")
    assert (deployment.folder / "backup.zip").stat().st_mode & 0o077 == 0
    secrets = json.loads((home / "secrets.json").read_text()) if source == "sqlite" else {}
    if source == "postgresql":
        with psycopg.connect(url) as database:
            database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    elif ON_POSTGRES:
        deployment.env |= {name.upper(): value for name, value in secrets.items()} | {"DATABASE_URL": url}
    else:
        (home / "secrets.json").write_text("damaged")
        (home / "predmarket.sqlite3").write_text("damaged")

    done = deployment.run("restore", "backup.zip", "--replace")
    assert (done.returncode, done.stderr) == (0, "")
    for told in ("acme: ok", "acme: the audit trail had reached", "a tenant that the backup lacks", "is halted"):
        assert told in done.stdout
    (earlier,) = home.glob("replaced-*")
    assert len(list(earlier.glob("audit-heads/*.json"))) == 2
    assert (earlier / "predmarket.sqlite3").exists() == (source == "sqlite")
    step(deployment, f"check_restored({market.id!r})")


@pytest.fixture
def collected(db, tmp_path_factory, monkeypatch):
    """A backup's manifest and folder, without the database's copy."""
    monkeypatch.setattr(sqlite, "snapshot", lambda _, target: target.write_text("rows"))
    monkeypatch.setattr(postgres, "dump", lambda _, target: target.write_text("rows"))
    folder = tmp_path_factory.mktemp("backup")
    return making.collect(folder), folder


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.stat().st_size}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({}, "is not empty" if ON_POSTGRES else "add --replace"),
        ({"audit_key_check": "another"}, "AUDIT_KEY is not"),
        ({"migrations": ["trading.9999_future"]}, "newer version"),
        ({"database": "sqlite", "migrations": []}, "older version")
        if ON_POSTGRES
        else ({"database": "postgresql"}, "set DATABASE_URL"),
    ],
)
def test_a_refused_restore_changes_nothing(collected, config, change, cause):
    manifest, folder = collected
    config.sqlite_path.write_text("a deployment")
    before = files(config.predmarket_home)
    with pytest.raises(Refusal, match=cause):
        restore(manifest.model_copy(update=change), folder, replace=False)
    assert files(config.predmarket_home) == before
    assert not (config.predmarket_home / UNFINISHED).exists()


def test_a_lost_credentials_key_is_a_warning(collected, config, capsys):
    config.credentials_key = "another"
    config.sqlite_path.write_text("a deployment")
    with pytest.raises(Refusal, match=r"not empty|--replace"):
        restore(*collected, replace=False)
    assert "another CREDENTIALS_KEY" in capsys.readouterr().err


def test_no_head_in_a_backup_is_ahead_of_its_database(tenant, monkeypatch, tmp_path_factory):
    def write_entry(*_):
        heads.advance(tenant, trail.record(tenant, SYSTEM, "something.happened"))

    write_entry()
    before, folder = heads.read(tenant), tmp_path_factory.mktemp("backup")
    monkeypatch.setattr(sqlite, "snapshot", write_entry)
    monkeypatch.setattr(postgres, "dump", write_entry)
    making.collect(folder)
    assert heads.read(tenant, folder / archive.HEADS) == before != heads.read(tenant)


def test_a_database_that_an_idle_server_has_open_is_in_use(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "database")) as server:
        server.executescript("PRAGMA journal_mode=WAL; CREATE TABLE rows (n)")
        assert sqlite.is_in_use(path)
    assert not sqlite.is_in_use(path)


def test_a_snapshot_has_what_is_committed_and_waits_for_no_writer(tmp_path):
    with closing(sqlite3.connect(tmp_path / "database")) as server:
        server.executescript("PRAGMA journal_mode=WAL; CREATE TABLE rows (n); INSERT INTO rows VALUES (1)")
        server.execute("INSERT INTO rows VALUES (2)")
        sqlite.snapshot(tmp_path / "database", tmp_path / "copy")
    with closing(sqlite3.connect(tmp_path / "copy")) as copy:
        assert copy.execute("SELECT n FROM rows").fetchall() == [(1,)]


def test_a_restore_that_was_cut_off_is_not_served(db, config):
    (config.predmarket_home / UNFINISHED).touch()
    with pytest.raises(Refusal, match="cut off"):
        migrate()


def test_a_backup_overwrites_nothing_and_names_itself_in_a_folder(collected, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups")
    backup.run(Namespace(file=str(folder)))
    (made,) = folder.iterdir()
    assert set(ZipFile(made).namelist()) == {"manifest.json", archive.DATABASE_FILES[connection.vendor]}
    for target, cause in ((made, "exists"), (f"{folder}/missing/", "No such file")):
        with pytest.raises(Refusal, match=cause):
            backup.run(Namespace(file=str(target)))
    assert list(folder.iterdir()) == [made]


FORMAT_1 = {
    "format": 1,
    "version": "0.1.0",
    "made_at": "2026-12-26T10:00:00Z",
    "database": "sqlite",
    "migrations": ["accounts.0001_initial"],
    "audit_key_check": "signed",
    "credentials_key_check": "encrypted",
}


def zipped(manifest=FORMAT_1, members=("predmarket.sqlite3",)):
    with ZipFile(data := io.BytesIO(), "w") as file:
        file.writestr("manifest.json", json.dumps(manifest))
        for name in members:
            file.writestr(name, "some rows")
    return data.getvalue()


def test_format_1_is_read_and_only_its_own_files_are_taken(tmp_path):
    own = ("predmarket.sqlite3", "secrets.json", "audit-heads/0a-1b.json")
    (folder := tmp_path / "folder").mkdir()
    data = zipped(members=(*own, "../outside", "audit-heads/../../outside.json", "__MACOSX/x"))
    assert archive.unpack(io.BytesIO(data), folder).version == "0.1.0"
    assert set(files(tmp_path)) == {folder / name for name in own}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a Predmarket backup"),
        (zipped()[:-30], "damaged"),
        (zipped().replace(b"some rows", b"sane rows"), "damaged"),
        (zipped(members=()), "damaged"),
        (zipped([]), "damaged"),
        (zipped({"format": 2}), "format 2; upgrade"),
    ],
    ids=["empty", "cut short", "changed", "no database", "another manifest", "newer"],
)
def test_a_file_that_cannot_be_restored_is_named_as_such(tmp_path, data, cause):
    with pytest.raises(Refusal, match=cause):
        archive.unpack(io.BytesIO(data), tmp_path)
