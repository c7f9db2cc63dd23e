import os
import sys
from argparse import Namespace

from core.errors import Refusal
from mcp_gateway.hosts import bridge, env
from mcp_gateway.hosts.profiles import KEY, URL
from mcp_gateway.hosts.relay import Relay


def run(options: Namespace) -> None:
    given = all(os.environ.get(name, "").strip() for name in (URL, KEY))
    variables = env.variables(None if given else env.chosen_host(options.host))
    if URL not in variables:
        raise Refusal("invalid_argument", f"{URL} is not set. Set it and {KEY}, or run `predmarket setup`.")
    # Without a key, /mcp serves the public tools.
    headers = {"Authorization": f"Bearer {env.clean_key(variables[KEY])}"} if KEY in variables else {}
    bridge.serve(Relay(env.clean_url(variables[URL]), headers), sys.stdin.buffer, sys.stdout.buffer)
