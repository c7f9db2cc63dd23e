"""Flags that several commands share."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace


def port(text: str) -> int:
    if not text.strip().isdecimal() or not 0 < int(text) < 65536:
        raise ArgumentTypeError("must be a number from 1 to 65535")
    return int(text)


def add_address(parser: ArgumentParser) -> None:
    parser.add_argument("--host", help="default: HOST, or 127.0.0.1")
    parser.add_argument("--port", type=port, help="default: PORT, or 8000")


def apply_address(options: Namespace) -> None:
    """Make --host and --port settings. Call it before the settings load."""
    os.environ.update({name.upper(): str(value) for name in ("host", "port") if (value := getattr(options, name))})


def add_agent_host(parser: ArgumentParser) -> None:
    parser.add_argument("--host", help="claude-code, claude-desktop, cursor, hermes or openclaw")


def add_tenant(parser: ArgumentParser) -> None:
    parser.add_argument("--tenant", required=True, metavar="SLUG")
