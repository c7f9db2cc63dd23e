"""`predmarket stdio`: relay MCP between standard streams and a server."""

import os
import sys
from argparse import ArgumentParser, Namespace

from core.errors import Refusal
from mcp_gateway.hosts import bridge, env
from mcp_gateway.hosts.profiles import KEY, URL
from mcp_gateway.hosts.relay import Relay
from predmarket.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_agent_host(parser)


def run(options: Namespace) -> None:
    given = all(os.environ.get(name, "").strip() for name in (URL, KEY))
    variables = env.variables(None if given else env.chosen_host(options.host))
    if URL not in variables:
        raise Refusal("invalid_argument", f"{URL} is not set. Set it and {KEY}, or run `predmarket setup`.")
    # Without a key, /mcp serves the public tools.
    headers = {"Authorization": f"Bearer {env.clean_key(variables[KEY])}"} if KEY in variables else {}
    bridge.serve(Relay(env.clean_url(variables[URL]), headers), sys.stdin.buffer, sys.stdout.buffer)
