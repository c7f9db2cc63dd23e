"""`predmarket sync`, which stores, relates and scans a catalogue: a first pass and an unchanged one."""

import argparse
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from dotenv import dotenv_values

from benchmarks.deployed import Deployment
from predmarket.sandbox import Sandbox, World

COUNT_WRITES = """
    CREATE TABLE writes (market INTEGER);
    CREATE TRIGGER count_updates AFTER UPDATE ON markets_market BEGIN INSERT INTO writes VALUES (new.id); END;
    CREATE TRIGGER count_inserts AFTER INSERT ON markets_market BEGIN INSERT INTO writes VALUES (new.id); END;
"""
SAMPLE_SECONDS = 0.5
VENUE_URLS = ("POLYMARKET_GAMMA_URL", "POLYMARKET_CLOB_URL", "POLYMARKET_DATA_URL", "KALSHI_API_URL")


def generated(count: int) -> World:
    world = World()
    for number in range(0, count, 5):
        event = world.add_event("polymarket", f"e{number}", f"Race {number}", exclusive=True)
        for member in range(number, number + 5):
            title, rules = f"Will runner {member} win race {number}?", "It resolves by the official result. " * 24
            world.add_market(event, str(member), title, bids=[("0.19", 100)], asks=[("0.21", 100)], rules=rules)
    return world


def replayed(path: str) -> dict[str, str]:
    """The venues' addresses in a file of settings. Rate limits are lifted here, so none may be a real venue's."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            settings = dotenv_values(stream=file)
    except (OSError, UnicodeDecodeError) as error:
        raise argparse.ArgumentTypeError(f"{path} cannot be read as UTF-8 text: {error}") from error
    urls = {name: url for name in VENUE_URLS if (url := settings.get(name))}
    if not urls:
        raise argparse.ArgumentTypeError(f"{path} sets none of {', '.join(VENUE_URLS)}")
    for name, url in urls.items():
        if urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
            raise argparse.ArgumentTypeError(f"{name} must be on loopback, such as http://127.0.0.1:8000")
    return urls


def peak_megabytes(process: psutil.Popen) -> float:
    """Waits for the process to end. Its children's memory counts too."""
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            process.wait(SAMPLE_SECONDS)
    return peak / 2**20


def children_cpu_seconds() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def measure(world: World, **settings: str) -> list[float]:
    """The seconds that each pass took."""
    times = []
    with Sandbox(world) as sandbox, Deployment(sandbox, **settings) as deployment:
        deployment.run("predmarket", "migrate")
        with closing(sqlite3.connect(deployment.folder / "data" / "predmarket.sqlite3", autocommit=True)) as database:
            database.executescript(COUNT_WRITES)
            for name in ("first", "unchanged"):
                command = [sys.executable, "-m", "predmarket", "sync"]
                started, cpu_before = time.perf_counter(), children_cpu_seconds()
                sync = psutil.Popen(command, env=deployment.env, cwd=deployment.folder, stdout=subprocess.DEVNULL)
                megabytes = peak_megabytes(sync)
                if sync.returncode:
                    sys.exit("sync failed")
                times.append(time.perf_counter() - started)
                (markets,) = database.execute("SELECT COUNT(*) FROM markets_market").fetchone()
                cpu, written = children_cpu_seconds() - cpu_before, database.execute("DELETE FROM writes").rowcount
                cost = f"{times[-1]:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB"
                print(f"{markets:,} markets, {name}: {cost}, {written:,} rows written")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    catalogue = parser.add_mutually_exclusive_group()
    catalogue.add_argument("--markets", type=int, default=36_000, help="generate this many, and a tenth as many")
    catalogue.add_argument(
        "--venues", type=replayed, metavar="FILE", help="read the venues on loopback that these settings point at"
    )
    options = parser.parse_args()
    if options.venues:
        measure(World(), **options.venues)
        return
    small, large = measure(generated(options.markets // 10)), measure(generated(options.markets))
    first, unchanged = (longer / shorter for shorter, longer in zip(small, large, strict=True))
    print(f"Ten times the markets take {first:.1f} times as long at first, and {unchanged:.1f} times unchanged.")


if __name__ == "__main__":
    main()
