"""The operator's part in venue credentials."""

import os
from argparse import Namespace
from typing import Any

from accounts.actors import COMMAND_LINE
from core.errors import Refusal
from core.vocabulary import Venue
from predmarket.commands.database import existing_tenant, migrate
from trading.custody import x
from trading.custody.credentials import enter_credential
from trading.custody.importing import read_env_file, read_setup
from trading.custody.rekeying import reencrypt


def run(options: Namespace) -> None:
    migrate()
    if options.action == "import":
        _import(options)
    elif options.action == "import-x":
        _import_x(options)
    else:
        _reencrypt()


def _import(options: Namespace) -> None:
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
    if not (token := os.environ.get("X_BEARER_TOKEN", "").strip()):
        raise Refusal("invalid_argument", "X_BEARER_TOKEN is not set")
    x.store_token(tenant := existing_tenant(options.tenant), token, actor=COMMAND_LINE)
    print(f"Stored the X token for {tenant.slug}.")


def _print_checks(checks: list[dict[str, Any]]) -> None:
    for check in checks:
        verdict = "ok" if check["passed"] else "FAILED" if check["blocks"] else "warning"
        print(f"{verdict:8}{check['name']}: {check['explanation']}")


def _reencrypt() -> None:
    done = reencrypt(actor=COMMAND_LINE)
    print(f"Now under CREDENTIALS_KEY: venue credentials, {done.credentials}; second factors, {done.second_factors}.")
    if done.unreadable:
        advice = "Add the earlier key to CREDENTIALS_KEY_FALLBACKS and run this again"
        raise Refusal("credential_unreadable", f"no key opens {', '.join(dict.fromkeys(done.unreadable))}. {advice}")
    print("CREDENTIALS_KEY_FALLBACKS is no longer needed.")
