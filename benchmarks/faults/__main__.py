"""Breaks each part of a scaled-out deployment under load. Exits with status 1 if anything is lost or doubled.

It needs Linux, PostgreSQL's server programs and `redis-server`, and takes a few minutes.
"""

import argparse
import os
import secrets
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import django
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from benchmarks.faults.cluster import Cluster
from core.config import SECRET_NAMES
from predmarket.sandbox import Sandbox, World

SETTINGS = {
    "DJANGO_SETTINGS_MODULE": "predmarket.settings",
    "LIVE_TRADING_ENABLED": "true",
    "PAID_ENABLED": "true",
    "PAYMENT_RAIL": "apikey",
    "KALSHI_USE": "public",
    "KALSHI_KEY_ID": "drill",
    "KALSHI_PRIVATE_KEY_PATH": "kalshi.pem",
    "POLYMARKET_READS_PER_SECOND": "10",
    "CATALOGUE_REFRESH_SECONDS": "5",
    **{name.upper(): secrets.token_urlsafe(48) for name in SECRET_NAMES},
}


def drill_in(folder: Path) -> list[str]:
    os.chdir(folder)
    key = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    Path(SETTINGS["KALSHI_PRIVATE_KEY_PATH"]).write_bytes(key)
    with Sandbox(World()) as sandbox, Cluster(folder) as cluster:
        # Nothing else is inherited, so that no setting of the developer's can point it elsewhere.
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(sandbox.settings() | cluster.settings() | SETTINGS, PATH=path)
        cluster.create_database()
        django.setup()
        from benchmarks.faults.drill import Drill  # Needs the apps loaded.

        return Drill(cluster, sandbox).run()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="keep the processes' logs even if nothing goes wrong")
    keep = parser.parse_args().keep
    if not shutil.which("redis-server"):
        sys.exit("redis-server is not on the PATH")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="predmarket-faults-"))
    print(f"Logs are in {folder}. Figures are seconds until a service is back.\n", flush=True)
    try:
        problems = drill_in(folder)
    except TimeoutError as error:
        problems = [str(error)]
    if problems:
        sys.exit("\n".join(["FAILED", *dict.fromkeys(problems)]))
    print("Nothing was lost or doubled.")
    if not keep:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
