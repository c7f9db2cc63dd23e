"""`predmarket sandbox`: serve the simulated venues alone."""

import sys
import threading
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from core.errors import Refusal
from predmarket.cli import flags
from predmarket.sandbox import Sandbox, World, describe_account, open_funded_accounts
from predmarket.sandbox.services.facilitator import Facilitator


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=flags.port, default=8900)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--fault", action="append", default=[], metavar="VENUE:KIND", help="such as kalshi:down")


def run(options: Namespace) -> None:
    sandbox = Sandbox(World(options.seed).populate(), options.port, moving=True)
    accounts = open_funded_accounts(sandbox.world)
    try:
        for fault in options.fault:
            venue, _, kind = fault.strip().lower().partition(":")
            sandbox.faults.set(venue, kind)
        with sandbox, Facilitator() as facilitator, suppress(KeyboardInterrupt):
            settings = sandbox.settings() | facilitator.settings()
            print(*(f"export {name}={value}" for name, value in settings.items()), sep="\n", flush=True)
            print(*map(describe_account, accounts.values()), sep="\n\n", file=sys.stderr)
            threading.Event().wait()
    except ValueError as error:
        raise Refusal("invalid_argument", f"--fault: {error}") from None
    except OSError:
        raise Refusal("cannot_listen", f"cannot listen on port {options.port}. Try --port.") from None
