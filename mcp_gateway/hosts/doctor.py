"""Checks an agent host's setup, from its files to the server's risk gate."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path

from core.errors import Refusal
from core.text import redacted
from mcp_gateway.hosts import env, files
from mcp_gateway.hosts.documents import Document
from mcp_gateway.hosts.entries import Entry, read_entry
from mcp_gateway.hosts.findings import Finding, failed, passed, skipped, warned
from mcp_gateway.hosts.installing import SKILL
from mcp_gateway.hosts.probes import Probes
from mcp_gateway.hosts.profiles import HOSTS, KEY, URL, Host

CLEANERS = {URL: env.clean_url, KEY: env.clean_key}
VENUE_SECRET = r"(?:PM|CLOB|POLYMARKET|KALSHI)_(?:API_KEY|(?:API_)?SECRET|(?:API_)?PASSPHRASE|PRIVATE_KEY(?:_PATH)?)"
FIXES = {
    "ambiguous_host": "Run `predmarket doctor --host HOST`.",
    "unknown_host": "Give one of those to --host, or in PREDMARKET_HOST.",
    "unusable_file": "Correct the file, then run `{setup}`.",
    "foreign_variable": "Remove it there. If it is yours, set it in your shell instead.",
    "disabled_entry": "Enable it there.",
    "server_unreachable": "Start the server (`predmarket serve`), or run `{setup} --url URL`.",
    "no_answer": "Have the operator look at the server's log, then run doctor again.",
    "wrong_url": "Run `{setup} --url URL` with the URL shown beside the agent's key.",
    "forbidden": "Run `{setup} --url URL` with that endpoint.",
    "unauthorized": "Issue a new key on the agent's page, then run `{setup} --key KEY`.",
    "rate_limited": "Wait, then run doctor again.",
    "delayed_data_pending": "Wait, then run doctor again.",
}


def examine(typed_host: str | None) -> Iterator[tuple[str, Finding]]:
    """Run the checks in order, leaving out any that depends on one that failed."""
    try:
        host = env.chosen_host(typed_host) or _only_host_with_an_entry()
    except Refusal as refusal:
        yield "host", _explained(refusal, "predmarket setup")
        return
    yield "host", passed(f"{host.title}.", host=host.name)
    setup = Setup(host)

    def attempt(check: Callable[[], Finding]) -> Finding:
        try:
            return check()
        except Refusal as refusal:
            return _explained(refusal, setup.command)

    yield "env", attempt(setup.environment)
    yield "entry", (entry := attempt(setup.server_entry))
    yield "skill", attempt(setup.skill)
    yield "secrets", attempt(setup.secrets)
    if not entry.ok:
        return
    with ExitStack() as stack:
        try:
            probes = Probes(stack.enter_context(closing(setup.entry.connect())))
        except Refusal as refusal:
            yield "connection", _explained(refusal, setup.command)
            return
        for check in (probes.connection, probes.tools, probes.health, probes.intent, probes.cap):
            yield check.__name__, (finding := attempt(check))
            if not finding.ok and check in (probes.connection, probes.tools):
                return


def _explained(refusal: Refusal, setup: str) -> Finding:
    return failed(redacted(refusal.reason), FIXES.get(refusal.code, "Run `{setup}`.").format(setup=setup))


def _only_host_with_an_entry() -> Host:
    found = []
    for host in HOSTS.values():
        with suppress(Refusal):
            found += [host] if Document.read(host.config_path).get(host.entry_path) else []
    if len(found) > 1:
        raise Refusal("ambiguous_host", f"Several hosts are set up: {', '.join(host.name for host in found)}.")
    if not found:
        raise Refusal("no_host", "No host is named, and none has a Predmarket entry.")
    return found[0]


class Setup:
    """The checks of what is on this machine."""

    def __init__(self, host: Host) -> None:
        self.host, self.command = host, f"predmarket setup --host {host.name}"

    @cached_property
    def entry(self) -> Entry:
        return read_entry(self.host, env.variables(self.host))

    def environment(self) -> Finding:
        variables = env.variables(self.host)
        for name, clean in CLEANERS.items():
            if name in variables:
                clean(variables[name])
            elif self.host.env:
                return failed(f"{name} is not set in {self.host.env_path}.", f"Run `{self.command}`.")
        if not self.host.env:
            return skipped(f"{self.host.title} has no env file: its entry holds the URL and the key.")
        return passed(" ".join(f"{name} is from {self._source(name)}." for name in CLEANERS))

    def server_entry(self) -> Finding:
        variables, path = env.variables(self.host), self.host.config_path
        for name, value in self.entry.values.items():
            if CLEANERS[name](value) != CLEANERS[name](variables.get(name, value)):
                what = "URL" if name == URL else "key"
                problem = f"The entry in {path} has another {what} than {name} in {self._source(name)}."
                return failed(problem, f"Correct or unset {name}, or run `{self.command}` to use it.")
        if self.host.strict_json:
            try:
                json.loads(files.read(path))
            except json.JSONDecodeError as error:
                problem = f"{path}: line {error.lineno} is not plain JSON, which {self.host.title} may insist on."
                return warned(problem, "Remove its comments and trailing commas.")
        return passed(f"{path} connects over {'stdio' if self.entry.command else 'HTTP'}.")

    def skill(self) -> Finding:
        text, path = files.read(self.host.skill_path), self.host.skill_path
        if text == files.read(SKILL):
            return passed(f"{path} is current.")
        front = re.match(r"---\n(.*?)\n---\n\s*\S", text, re.DOTALL)
        if front and {"name", "description"} <= set(re.findall(r"(?m)^(\w+):", front[1])):
            return warned(f"{path} differs from this version's skill.", f"Run `{self.command}` to replace it.")
        problem = "lacks its name, description or text" if text else "is missing"
        return failed(f"The skill {path} {problem}.", f"Run `{self.command}`.")

    def secrets(self) -> Finding:
        """Look for venue secrets in the agent's reach, with which it could trade round every limit."""
        own = [path for path in (self.host.env_path, self.host.config_path) if path and path.exists()]
        places = {"the environment": "\n".join(f"{name}={value}" for name, value in os.environ.items())}
        for path in (*own, Path(".env").absolute()):
            with suppress(Refusal):
                places[str(path)] = files.read(path)
        problems = {
            f"The agent can read {', '.join(sorted(names))} in {place}.": (
                "Store venue secrets on the server, and remove them from there."
            )
            for place, text in places.items()
            if (names := set(re.findall(rf"""\b({VENUE_SECRET})["']?[ \t]*[=:][ \t]*["']?[^\s"',#]""", text)))
        }
        for path in own:
            if "pm_agent_" in places.get(str(path), ""):
                if os.name == "posix" and path.stat().st_mode & 0o077:
                    problems[f"Other users can read the key in {path}."] = f"Run `chmod 600 {path}`."
                # A link may lead into a repository of dotfiles.
                if _git_would_take(real := path.resolve()):
                    problems[f"{real} holds the key, and git does not ignore it."] = f"Add {real.name}* to .gitignore."
        if problems:
            return warned(" ".join(problems), " ".join(dict.fromkeys(problems.values())))
        return passed("No venue secret is in the environment or the host's files.")

    def _source(self, name: str) -> str:
        return "the environment" if os.environ.get(name, "").strip() else str(self.host.env_path)


def _git_would_take(path: Path) -> bool:
    if not shutil.which("git"):
        return False
    # It exits with 0 for an ignored file, and with 128 outside a repository.
    asked = subprocess.run(["git", "check-ignore", "--quiet", path.name], cwd=path.parent, capture_output=True)
    return asked.returncode == 1
