"""A backup does not by itself open the venue keys, and the machine that made it still restores it whole."""

import json
import shutil
from zipfile import ZipFile

import pytest

from tests.system.deployment import Deployment
from tests.system.test_backups import GENERATED

STORE = """
from accounts.actors import SYSTEM
from accounts.teams.tenants import create_tenant
from predmarket.ops.database import migrate
from trading.custody import x
from trading.webhooks import managing
migrate()
x.store_token(tenant := create_tenant("acme", "Acme", actor=SYSTEM), "A" * 40, actor=SYSTEM)
managing.create(tenant, "https://hooks.invalid/", actor=SYSTEM)
"""
ALL_OPEN = "from trading.rekeying import unreadable_count; assert not unreadable_count()"


def on_sqlite(folder, machine):
    folder.mkdir(exist_ok=True)
    deployment = Deployment(folder, fresh=True)
    deployment.env |= GENERATED | {"DATABASE_URL": "", "XDG_CONFIG_HOME": str(machine)}
    return deployment


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A default deployment, its backup, and what the command said."""
    folder = tmp_path_factory.mktemp("original")
    with on_sqlite(folder, folder / "config") as deployment:
        deployment.script(STORE)
        deployment.told = deployment.run("backup", "backup.zip").stderr
        deployment.backup = str(folder / "backup.zip")
        deployment.key = json.loads((folder / "home" / "secrets.json").read_text())["credentials_key"]
        (deployment.copy,) = folder.glob("config/*/*")
        yield deployment


def test_the_key_is_beside_the_data_folder_and_not_in_the_backup(made):
    with ZipFile(made.backup) as backup:
        assert not any(made.key.encode() in backup.read(name) for name in backup.namelist())
    assert (made.copy.read_text().strip(), made.copy.stat().st_mode & 0o077) == (made.key, 0)
    assert str(made.copy) in made.told


@pytest.mark.parametrize("case", ["an empty folder", "the copy is lost", "the key has been rotated"])
def test_the_same_machine_needs_nothing_new(made, tmp_path, case):
    with on_sqlite(tmp_path, tmp_path if case == "the copy is lost" else made.folder / "config") as same:
        if case == "the copy is lost":
            shutil.copytree(made.folder / "home", tmp_path / "home")
        elif case == "the key has been rotated":
            same.env["CREDENTIALS_KEY"] = "the next key"
        done = same.run("restore", made.backup, "--replace")
        assert (done.returncode, done.stderr) == (0, "")
        same.script(ALL_OPEN)


def test_another_machine_is_told_what_it_needs_and_loses_nothing(made, tmp_path):
    with on_sqlite(tmp_path, tmp_path / "config") as other:
        done = other.run("restore", made.backup)
        assert (done.returncode, "acme: ok" in done.stdout) == (0, True)
        assert str(made.copy) in done.stderr
        assert "CREDENTIALS_KEY_FALLBACKS=THAT_KEY predmarket credentials reencrypt" in done.stderr
        assert "no key opens acme's X token" in other.run("credentials", "reencrypt").stderr
        assert other.run("credentials", "reencrypt", CREDENTIALS_KEY_FALLBACKS=made.key).returncode == 0
        other.script(ALL_OPEN)


def test_or_is_given_the_key_for_the_restore_alone(made, tmp_path):
    with on_sqlite(tmp_path, tmp_path / "config") as other:
        assert other.run("restore", made.backup, CREDENTIALS_KEY=made.key).stderr == ""
        other.script(ALL_OPEN)
