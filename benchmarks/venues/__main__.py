"""Serves a generated Polymarket and Kalshi on loopback, and prints the settings that point Predmarket at them.

`POST /control/move` moves a tenth of the quotes. `GET /control/answers` lists what a sync should find.
"""

import argparse
import gc
import tempfile
from contextlib import suppress

from benchmarks.venues.catalogue import FULL_SIZE, SMALLEST, Catalogue
from benchmarks.venues.server import Venues

parser = argparse.ArgumentParser(prog="python -m benchmarks.venues", description=__doc__)
parser.add_argument("--markets", type=int, default=FULL_SIZE, help="on both venues together (default: %(default)s)")
parser.add_argument("--port", type=int, default=0, help="default: any that is free")
options = parser.parse_args()
if options.markets < SMALLEST:
    parser.error(f"--markets must be at least {SMALLEST}")

# The catalogue lives as long as the process, so collecting would only slow its making.
gc.disable()
with tempfile.TemporaryFile() as file, Venues(Catalogue(options.markets), file, options.port) as venues:
    gc.freeze()
    gc.enable()
    print(*(f"export {name}={value}" for name, value in venues.settings().items()), sep="\n", end="\n\n", flush=True)
    with suppress(KeyboardInterrupt):
        venues.serve_forever()
