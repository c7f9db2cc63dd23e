"""`predmarket doctor`: check an agent host's setup."""

import json
import sys
from argparse import ArgumentParser, Namespace

from mcp_gateway.hosts.doctor import examine
from predmarket.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_agent_host(parser)
    parser.add_argument("--json", action="store_true")


def run(options: Namespace) -> None:
    checks = []
    for name, finding in examine(options.host):
        told = {"status": finding.status, "detail": finding.detail, "fix": finding.fix or None}
        checks.append({"name": name, "ok": finding.ok, **told, **finding.figures})
        if not options.json:
            print(f"{finding.status.upper():<6}{name:<12}{finding.detail}", flush=True)
            if finding.fix:
                print(f"{'':<18}Fix: {finding.fix}")
    ok = all(check["ok"] for check in checks)
    if options.json:
        print(json.dumps({"ok": ok, "checks": checks}, indent=2))
    sys.exit(0 if ok else 1)
