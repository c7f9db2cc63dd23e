"""The product as an operator runs it: real processes, in a folder and a database of their own."""

import asyncio
import atexit
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, asynccontextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import httpx2
import psycopg
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.helpers import ROOT


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(probe, seconds=90):
    """The probe's first true result."""
    deadline, pause = time.monotonic() + seconds, 0.005
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause := min(2 * pause, 0.2))
    return result


def has_flag_open(pid):
    """Whether the process takes part in pausing workers for a halt."""
    return any(os.path.realpath(file).endswith("-right-of-way") for file in Path(f"/proc/{pid}/fd").iterdir())


@asynccontextmanager
async def connected(url, key=None, **options):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


def over_mcp(agent, tool, **arguments):
    """One call with the official client."""

    async def call():
        async with connected(agent["mcp_url"], agent.get("key")) as client:
            return (await client.call_tool(tool, arguments)).structured_content

    return asyncio.run(call())


@cache
def _migrated():
    template = Deployment(Path(tempfile.mkdtemp(prefix="predmarket-template-")), fresh=True)
    atexit.register(shutil.rmtree, template.folder)
    atexit.register(template.close)
    done = template.run("migrate")
    assert done.returncode == 0, done.stderr
    return template


class Deployment(ExitStack):
    """It starts on a copy of a migrated database, which takes far less time than migrating, unless it is `fresh`."""

    def __init__(self, folder, *, fresh=False):
        super().__init__()
        self.folder, self.port, self.log = folder, free_port(), folder / "log"
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = os.environ | {
            "PREDMARKET_HOME": str(folder / "home"),
            "PORT": str(self.port),
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests" / "loopback")]),
            "DJANGO_SETTINGS_MODULE": "predmarket.settings",
        }
        if shared := os.environ["DATABASE_URL"]:
            name, admin = f"test_{uuid.uuid4().hex}", self.enter_context(psycopg.connect(shared, autocommit=True))
            template = "template1" if fresh else urlsplit(_migrated().env["DATABASE_URL"]).path.strip("/")
            admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
            self.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
            self.env["DATABASE_URL"] = urlsplit(shared)._replace(path=name).geturl()
        elif not fresh:
            (folder / "home").mkdir(mode=0o700)
            for file in (_migrated().folder / "home").glob("predmarket.sqlite3*"):
                shutil.copy(file, folder / "home")

    def run(self, *arguments, **env):
        command = [sys.executable, "-m", "predmarket", *arguments]
        return subprocess.run(command, env=self.env | env, cwd=self.folder, capture_output=True, text=True, timeout=200)

    def agent(self, name="bot", *options, tenant="acme"):
        done = self.run("agent", "create", name, "--tenant", tenant, "--json", *options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def script(self, code):
        command = [sys.executable, "-c", f"import django; django.setup()\n{code}"]
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, done.stderr

    def printed(self, pattern):
        return re.findall(pattern, self.log.read_text())[-1]

    def start(self, *arguments, **env):
        output = self.enter_context(self.log.open("a"))
        process = subprocess.Popen(
            [sys.executable, *arguments], env=self.env | env, cwd=self.folder, stdout=output, stderr=output
        )
        self.callback(process.wait, 60)
        self.callback(process.terminate)
        return process

    def serve(self, *options, port=None, command=("-m", "predmarket", "serve")):
        process = self.start(*command, *options, PORT=str(port or self.port))

        def answers():
            assert process.poll() is None, self.log.read_text()
            try:
                return httpx.get(f"http://127.0.0.1:{port or self.port}/health").json() == {"status": "ok"}
            except httpx.TransportError:
                return False

        eventually(answers)
        return process
