"""`predmarket credentials`: import venue credentials, or re-encrypt them."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from core.errors import Refusal
from core.vocabulary import Venue
from predmarket.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    setup = actions.add_parser("import", help="test and store the Polymarket key that PM_* variables describe")
    flags.add_tenant(setup)
    setup.add_argument("--env-file", type=Path, metavar="FILE", help="default: the environment")
    x_token = actions.add_parser("import-x", help="store the X_BEARER_TOKEN in the environment")
    flags.add_tenant(x_token)
    actions.add_parser("reencrypt", help="move every stored secret to the current CREDENTIALS_KEY")


def run(options: Namespace) -> None:
    from predmarket.ops.database import migrate

    migrate()
    if options.action == "import":
        _import(options)
    elif options.action == "import-x":
        _import_x(options)
    else:
        _reencrypt()


def _import(options: Namespace) -> None:
    from accounts.actors import COMMAND_LINE
    from predmarket.ops.database import existing_tenant
    from trading.custody.credentials import enter_credential
    from trading.custody.importing import read_env_file, read_setup

    tenant = existing_tenant(options.tenant)
    # One source or the other: a key from here and a wallet from there would be nobody's setup.
    typed, notes = read_setup(read_env_file(options.env_file) if options.env_file else os.environ.items())
    try:
        account = enter_credential(tenant, Venue.POLYMARKET, typed, actor=COMMAND_LINE)
    except Refusal as refusal:
        _print_checks(refusal.details.get("checks", []))
        raise
    _print_checks(account.checks)
    print(f"\nImported the Polymarket wallet {account.identity} for {tenant.slug}.", *notes, sep="\n")
    print("This grants no live trading. Delete the secrets from wherever an agent could read them.")


def _import_x(options: Namespace) -> None:
    from accounts.actors import COMMAND_LINE
    from predmarket.ops.database import existing_tenant
    from trading.custody import x

    if not (token := os.environ.get("X_BEARER_TOKEN", "").strip()):
        raise Refusal("invalid_argument", "X_BEARER_TOKEN is not set")
    x.store_token(tenant := existing_tenant(options.tenant), token, actor=COMMAND_LINE)
    print(f"Stored the X token for {tenant.slug}.")


def _print_checks(checks: list[dict[str, Any]]) -> None:
    for check in checks:
        verdict = "ok" if check["passed"] else "FAILED" if check["blocks"] else "warning"
        print(f"{verdict:8}{check['name']}: {check['explanation']}")


def _reencrypt() -> None:
    from accounts.actors import COMMAND_LINE
    from trading.rekeying import reencrypt

    done = reencrypt(actor=COMMAND_LINE)
    print(f"Now under CREDENTIALS_KEY: venue credentials, {done.credentials}; second factors, {done.second_factors}.")
    if done.unreadable:
        advice = "Add the earlier key to CREDENTIALS_KEY_FALLBACKS and run this again"
        raise Refusal("credential_unreadable", f"no key opens {', '.join(dict.fromkeys(done.unreadable))}. {advice}")
    print("CREDENTIALS_KEY_FALLBACKS is no longer needed.")
