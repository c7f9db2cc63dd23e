"""`predmarket demo`: the real server against the sandbox, whatever the operator's own settings say."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

import django

from core import config
from core.vocabulary import Venue
from predmarket.cli import flags
from predmarket.sandbox import Sandbox, World

OWN_SETTINGS = {
    "DATABASE_URL": "",
    "REDIS_URL": "",
    "AUDIT_LOG_PATH": "",
    # The sandbox simulates only these two.
    **{f"{venue.upper()}_USE": "off" for venue in Venue},
    "POLYMARKET_USE": "public",
    "KALSHI_USE": "public",
    "CATALOGUE_REFRESH_SECONDS": "30",
    "KALSHI_KEY_ID": "",
    "KALSHI_PRIVATE_KEY_PATH": "",
    "EMAIL_URL": "",
    "PUBLIC_URL": "",
    "PAID_ENABLED": "false",
    "LIVE_TRADING_ENABLED": "true",
    "PAYMENT_RAIL": "x402",
    "METERING_BACKEND": "local",
    **dict.fromkeys(("STRIPE_API_KEY", "STRIPE_WEBHOOK_SECRET", "MOESIF_APPLICATION_ID", "X402_FACILITATOR_URL"), ""),
    **dict.fromkeys(("AUTH_JWKS_URI", "AUTH_ISSUER", "AUTH_AUDIENCE"), ""),
    **{name.upper(): "" for name in config.SECRET_NAMES},
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--paid", action="store_true", help="sell calls for simulated money, to sample customers")
    flags.add_address(parser)


def run(options: Namespace) -> None:
    flags.apply_address(options)
    with Sandbox(World().populate(), moving=True) as sandbox, ExitStack() as stack:
        os.environ.update(OWN_SETTINGS | sandbox.settings())
        if options.paid:
            from predmarket.sandbox.services.facilitator import Facilitator  # Slow to import.

            os.environ.update(stack.enter_context(Facilitator()).settings(), PAID_ENABLED="true")
        os.environ["PREDMARKET_HOME"] = str(config.read().predmarket_home / "demo")
        django.setup()
        from predmarket.demo.stage import run_demo  # Needs the apps loaded.

        run_demo(sandbox.world)
