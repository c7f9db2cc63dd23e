"""`predmarket setup`: add Predmarket and its skill to an agent host."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from contextlib import suppress
from getpass import getpass

from core.errors import Refusal
from mcp_gateway.hosts import env
from mcp_gateway.hosts.documents import Document
from mcp_gateway.hosts.entries import read_entry
from mcp_gateway.hosts.installing import install
from mcp_gateway.hosts.profiles import HOSTS, KEY, URL, host_named
from predmarket.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_agent_host(parser)
    parser.add_argument("--url", help="default: PREDMARKET_URL")
    parser.add_argument("--key", help="default: PREDMARKET_API_KEY")
    parser.add_argument("--stdio", action=BooleanOptionalAction, help="connect through the stdio bridge")


def run(options: Namespace) -> None:
    host = env.chosen_host(options.host) or host_named(_ask(f"Host ({', '.join(HOSTS)})", "--host"))
    # So that a config which does not parse is reported before anyone is asked for a key.
    old = Document.read(host.config_path).get(host.entry_path)
    known = env.variables(host)
    with suppress(Refusal):
        # A project's file may be a stranger's, and must not choose where a key is sent.
        known = known if host.in_project else read_entry(host, known).values | known
    url = env.clean_url(options.url or known.get(URL) or _ask("MCP URL", "--url"))
    key = env.clean_key(options.key or known.get(KEY) or _ask("The agent's key", "--key", secret=True))
    had_bridge = isinstance(old, dict) and "command" in old
    for path, outcome in install(host, url, key, stdio=had_bridge if options.stdio is None else options.stdio).items():
        print(f"{path}: {outcome}")
    print(f"\n{host.title} is set up for {url}. {host.note}".rstrip())
    print(f"Restart it, and check with: predmarket doctor --host {host.name}")


def _ask(question: str, option: str, *, secret: bool = False) -> str:
    with suppress(EOFError):
        if answer := (getpass if secret and sys.stdin.isatty() else input)(f"{question}: ").strip():
            return answer
    raise Refusal("invalid_argument", f"{option} is needed, and no answer was given.")
