"""Opening a stored deployment as its operator would. The release and today's code both run this."""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit
from zipfile import ZipFile

import httpx
import psycopg
from time_machine import escape_hatch

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SETTINGS = {
    **dict.fromkeys(("LIVE_TRADING_ENABLED", "PAID_ENABLED"), "true"),
    **dict.fromkeys(("STRIPE_API_URL", "MOESIF_API_URL"), "http://127.0.0.1:9"),
    **dict.fromkeys(("POLYMARKET_WS_URL", "KALSHI_WS_URL"), ""),
    "PAYMENT_RAIL": "apikey",
}
SECRETS = {name: f"A throwaway {name}, only for the upgrade test's data" for name in ("SECRET_KEY", "AUDIT_KEY")}
SECRETS["CREDENTIALS_KEY"] = "A throwaway key for the credentials of simulated venues"


class Installation(ExitStack):
    """An empty data folder, and an empty database on the server `postgres` if one is given. Travel in time first."""

    def __init__(self, folder, sandbox, postgres=""):
        super().__init__()
        folder.mkdir()
        self.folder, self.home, self.log = folder, folder / "home", folder / "log"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.env = {
            **{name: os.environ[name] for name in ("PATH", "SSL_CERT_DIR") if name in os.environ},
            **sandbox.settings(),
            **SETTINGS,
            "PREDMARKET_HOME": str(self.home),
            "XDG_CONFIG_HOME": str(folder.parent / "config"),
            "PORT": str(port),
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests" / "loopback")]),
            "CLOCK_SHIFT_SECONDS": str(time.time() - escape_hatch.time.time()),
        }
        if postgres:
            name, admin = f"test_{uuid.uuid4().hex}", self.enter_context(psycopg.connect(postgres, autocommit=True))
            admin.execute(f"CREATE DATABASE {name}")
            self.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
            self.env |= SECRETS | {"DATABASE_URL": urlsplit(postgres)._replace(path=name).geturl()}

    def put_in_place(self, fixture):
        """Leaves things as the release did when it was stopped, using none of Predmarket's code."""
        with ZipFile(fixture / "data-folder.zip") as folder:
            folder.extractall(self.home)
        if url := self.env.get("DATABASE_URL"):
            with ZipFile(fixture / "backup.zip") as backup:
                dump = backup.read("predmarket.pgdump")
            subprocess.run(["pg_restore", "--no-owner", "--single-transaction", "-d", url], input=dump, check=True)

    def run(self, *arguments, warns=False):
        done = subprocess.run(self._command(*arguments), env=self.env, cwd=self.folder, capture_output=True, text=True)
        assert (done.returncode, bool(done.stderr)) == (0, warns), done.stderr
        return done.stdout

    def serve(self):
        output = self.enter_context(self.log.open("w"))
        command = self._command("serve", "--no-worker")
        server = self.enter_context(
            subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=output, stderr=output)
        )
        self.callback(server.terminate)
        self.http = self.enter_context(httpx.Client(base_url=self.url, trust_env=False, timeout=120))
        while True:
            assert server.poll() is None, self.log.read_text()
            try:
                self.http.get("/health").raise_for_status()
            except httpx.TransportError:
                time.sleep(0.1)
            else:
                return

    def rest(self, key, route, body=None):
        method, headers = "GET" if body is None else "POST", {"Authorization": f"Bearer {key}"}
        return self.http.request(method, f"/api/v1/{route}", json=body, headers=headers).json()

    def tool(self, key, name, **arguments):
        return self.rest(key, f"tools/{name}", arguments)

    def _command(self, *arguments):
        return [sys.executable, "-m", "tests.upgrade.shifted", *map(str, arguments)]
