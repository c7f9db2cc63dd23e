"""The `predmarket` command. It loads Django only once the arguments have had their say over the settings."""

import argparse
import os
import signal
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from core.errors import Refusal

# These run on the agent's machine, where there are no settings to read, and the bridge must start quickly.
HOST_COMMANDS = ("stdio", "setup", "doctor")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def port(text: str) -> int:
    if not text.strip().isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError("must be a number from 1 to 65535")
    return int(text)


def build_parser() -> tuple[Parser, list[str]]:
    parser = Parser(
        prog="predmarket",
        description="Put AI agents on Polymarket and Kalshi without trusting them.",
        epilog="Django's own commands, such as migrate and check, work too.",
    )
    parser.add_argument("--version", action="version", version=version("predmarket"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="migrate, then serve")
    serve.add_argument("--no-worker", action="store_true", help="leave polling to Celery workers run elsewhere")
    demo = commands.add_parser("demo", help="serve on simulated venues, in a data folder of its own")
    demo.add_argument("--paid", action="store_true", help="sell calls for simulated money, to sample customers")
    for server in (serve, demo):
        server.add_argument("--host", help="default: HOST, or 127.0.0.1")
        server.add_argument("--port", type=port, help="default: PORT, or 8000")

    commands.add_parser("sync", help="read the catalogues and books, scan for mispricing, and exit")
    venues = commands.add_parser("venues", help="check that the venues answer as Predmarket expects")
    check = venues.add_subparsers(dest="action", required=True).add_parser(
        "check", help="try every public route and socket, in about a minute at most; it only reads"
    )
    check.add_argument("--json", action="store_true")
    worker = commands.add_parser("worker", help="run background tasks, beside `serve --no-worker`")
    worker.add_argument(
        "--queue", type=str.lower, choices=["urgent", "background"], help="default: both, in a process each"
    )
    commands.add_parser("beat", help="queue the workers' tasks when they are due")
    commands.add_parser("streams", help="stream watched books, beside Celery workers run elsewhere")

    backup = commands.add_parser("backup", help="save the database, audit heads and generated secrets, while serving")
    backup.add_argument("file", metavar="FILE", help="a new file, a folder to put one in, or - for standard output")
    restore = commands.add_parser("restore", help="restore a backup, or move one of SQLite to PostgreSQL")
    restore.add_argument("file", metavar="FILE", help="- reads standard input")
    restore.add_argument("--replace", action="store_true", help="set aside what the data folder holds")

    match = commands.add_parser("match", help="say whether each pair of markets in a file is the same bet")
    match.add_argument("file", metavar="FILE", help="JSON Lines, one pair a line; - reads standard input")

    stdio = commands.add_parser("stdio", help="serve MCP on stdio, relayed to PREDMARKET_URL")
    setup = commands.add_parser("setup", help="add Predmarket and its skill to an agent host")
    doctor = commands.add_parser("doctor", help="check an agent host's setup, and say how to mend it")
    for helper in (stdio, setup, doctor):
        helper.add_argument("--host", help="claude-code, claude-desktop, cursor, hermes or openclaw")
    setup.add_argument("--url", help="default: PREDMARKET_URL")
    setup.add_argument("--key", help="default: PREDMARKET_API_KEY")
    setup.add_argument("--stdio", action=argparse.BooleanOptionalAction, help="connect through the stdio bridge")
    doctor.add_argument("--json", action="store_true")

    sandbox = commands.add_parser("sandbox", help="serve the simulated venues alone")
    sandbox.add_argument("--port", type=port, default=8900)
    sandbox.add_argument("--seed", type=int, default=1)
    sandbox.add_argument("--fault", action="append", default=[], metavar="VENUE:KIND", help="such as kalshi:down")

    agent = commands.add_parser("agent", help="create or list agents, or replace or revoke their keys")
    actions = agent.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="create an agent, and its tenant if that is new")
    actions.add_parser("list", help="list every tenant's agents")
    rotate = actions.add_parser("rotate", help="replace an agent's keys with a new one")
    revoke = actions.add_parser("revoke", help="revoke an agent's keys")
    link = actions.add_parser("link", help="let an outside issuer's tokens for a subject act as an agent")
    link.add_argument("--subject", required=True, help="the tokens' sub claim")
    for action in (create, rotate, revoke, link):
        action.add_argument("name")
        action.add_argument("--tenant", required=True, metavar="SLUG")
    create.add_argument("--preset", help="standard, probation or alpha; default: by the toolset")
    create.add_argument("--toolset", default="core", help="core, intel, polymarket, alpha or intent")
    create.add_argument("--cash", metavar="N", help="paper dollars; default: the preset's")
    create.add_argument("--limit", action="append", default=[], metavar="NAME=VALUE", help="'none' lifts a limit")
    for action in (create, rotate):
        action.add_argument("--expires-in-days", metavar="N", help="default: the key does not expire")
        action.add_argument("--json", action="store_true")

    halt = commands.add_parser("halt", help="stop every tenant's trading, and have working orders cancelled")
    effect = halt.add_mutually_exclusive_group()
    effect.add_argument("--reduce-only", action="store_true", help="still pass sells that lower the risk")
    effect.add_argument("--status", action="store_true", help="only show what is halted")
    effect.add_argument("--lift", action="store_true", help="lift the deployment's halts")
    halt.add_argument("--mode", type=str.lower, choices=["paper", "live"], help="default: both")
    halt.add_argument("--reason", default="", help="shown to every tenant")

    billing = commands.add_parser("billing", help="show or change a tenant's plan and credit")
    actions = billing.add_subparsers(dest="action", required=True)
    credit = actions.add_parser("credit", help="add prepaid credit")
    credit.add_argument("amount", metavar="AMOUNT", help="dollars; a negative amount takes credit back")
    credit.add_argument("--reference", help="such as an invoice number; a repeated one adds nothing")
    credit.add_argument("--note", default="", help="the tenant sees it")
    plan = actions.add_parser("plan", help="change the plan")
    plan.add_argument("plan", metavar="PLAN", help="in-house, free, prepaid or postpaid")
    plan.add_argument("--stripe-customer", default="", metavar="ID", help="whom Stripe invoices for postpaid calls")
    for action in (credit, plan, actions.add_parser("show", help="print the plan and the credit left")):
        action.add_argument("--tenant", required=True, metavar="SLUG")

    invite = commands.add_parser("invite", help="print a link with which a person joins a tenant")
    invite.add_argument("email")
    invite.add_argument("--tenant", required=True, metavar="SLUG")
    invite.add_argument("--role", default="viewer", help="owner, developer, risk_officer or viewer (the default)")

    person = commands.add_parser("person", help="help someone who is locked out")
    remove = person.add_subparsers(dest="action", required=True).add_parser("remove-second-factor")
    remove.add_argument("email")

    credentials = commands.add_parser("credentials", help="import a Polymarket setup, or re-encrypt under a new key")
    actions = credentials.add_subparsers(dest="action", required=True)
    setup = actions.add_parser("import", help="test and store the Polymarket key that PM_* variables describe")
    setup.add_argument("--tenant", required=True, metavar="SLUG")
    setup.add_argument("--env-file", type=Path, metavar="FILE", help="default: the environment")
    x_token = actions.add_parser("import-x", help="store the X_BEARER_TOKEN in the environment")
    x_token.add_argument("--tenant", required=True, metavar="SLUG")
    actions.add_parser("reencrypt", help="move every stored secret to the current CREDENTIALS_KEY")

    audit = commands.add_parser("audit", help="verify or export the audit trail")
    actions = audit.add_subparsers(dest="action", required=True)
    verify = actions.add_parser("verify", help="check each audit chain, and that every ledger balances")
    export = actions.add_parser("export", help="write the trail as JSON Lines or CSV")
    export.add_argument(
        "--format", type=str.lower, choices=["jsonl", "csv"], help="default: by --output's name, or jsonl"
    )
    export.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
    for action in (verify, export):
        action.add_argument("--tenant", metavar="SLUG", help="default: all")
    return parser, list(commands.choices)


def _run(argv: list[str]) -> None:
    parser, own_commands = build_parser()
    if argv and not argv[0].startswith("-") and argv[0] not in own_commands:
        from django.core.management import execute_from_command_line, get_commands

        _load_django()
        if argv[0] in get_commands():
            execute_from_command_line(["predmarket", *argv])
            return
    options = parser.parse_args(argv or ["--help"])
    if options.command in ("serve", "demo"):
        os.environ.update({name.upper(): str(value) for name in ("host", "port") if (value := getattr(options, name))})
    if options.command not in ("demo", "match", "restore", "sandbox", *HOST_COMMANDS):
        _load_django()
    import_module(f"predmarket.commands.{options.command}").run(options)


def _load_django() -> None:
    import django
    from django.conf import settings

    django.setup()
    for warning in settings.CONFIG.warnings():
        print(f"predmarket: warning: {warning}", file=sys.stderr)


def _run_with_settings(argv: list[str]) -> None:
    from django.db import DatabaseError

    from core.config import ConfigError

    try:
        _run(argv)
    except ConfigError as error:
        sys.exit(f"predmarket: {error}")
    except DatabaseError as error:
        sys.exit(f"predmarket: the database cannot be used: {str(error).splitlines()[0]}")


def main() -> None:
    argv = sys.argv[1:]
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "predmarket.settings")
    # So that a service manager's stop runs the same clean-up as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        (_run if argv and argv[0] in HOST_COMMANDS else _run_with_settings)(argv)
    except Refusal as error:
        sys.exit(f"predmarket: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)
