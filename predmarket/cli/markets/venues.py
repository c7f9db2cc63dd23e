"""`predmarket venues`: check that the venues answer as Predmarket expects."""

import json
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markets.venues.checks.outcomes import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    check = parser.add_subparsers(dest="action", required=True).add_parser(
        "check", help="try every public route and socket, in about a minute at most; it only reads"
    )
    check.add_argument("--json", action="store_true")


def run(options: Namespace) -> None:
    from markets.venues.checks.outcomes import Verdict
    from markets.venues.checks.report import detail_of
    from markets.venues.checks.runner import check_venues

    if sys.stderr.isatty():
        print("Checking the venues, which can take a minute…", file=sys.stderr)
    outcomes = check_venues()
    failed = [outcome for outcome in outcomes if outcome.verdict == Verdict.FAILED]
    folder = _save(failed) if failed else None
    if options.json:
        checks = [
            {"venue": row.venue, "name": row.name, "status": row.verdict, "detail": detail_of(row)} for row in outcomes
        ]
        print(json.dumps({"ok": not failed, "saved_in": folder and str(folder), "checks": checks}, indent=2))
    else:
        _print(outcomes, folder)
    sys.exit(1 if failed else 0)


def _save(failed: list["Outcome"]) -> Path | None:
    from markets.venues.checks.report import save

    try:
        folder = Path(tempfile.mkdtemp(prefix="predmarket-venues-check-"))
        for outcome in failed:
            save(outcome, folder)
    except OSError as error:
        print(f"predmarket: the replies could not be saved: {error.strerror}. Set TMPDIR.", file=sys.stderr)
        return None
    return folder


def _print(outcomes: list["Outcome"], folder: Path | None) -> None:
    from markets.venues.checks.outcomes import Verdict
    from markets.venues.checks.report import detail_of

    for venue, rows in groupby(outcomes, key=lambda outcome: outcome.venue):
        print(venue, *(f"  {row.verdict.upper():<10}{row.name:<11}{detail_of(row)}" for row in rows), "", sep="\n")
    counts = Counter(outcome.verdict for outcome in outcomes)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict]) + ".")
    if folder:
        print(f"For a bug report, the failed checks' requests and replies are in {folder}")
