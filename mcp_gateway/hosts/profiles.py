"""The agent hosts: where each keeps its files, and the entry that it takes."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from core.errors import Refusal

SERVER_NAME = "predmarket"
URL, KEY = "PREDMARKET_URL", "PREDMARKET_API_KEY"
# The interpreter by its full path, since desktop apps do not get the shell's PATH. -P ignores the current folder.
BRIDGE = (sys.executable, "-P", "-m", "predmarket", "stdio")


@dataclass(frozen=True, kw_only=True)
class Host:
    name: str
    title: str
    config: str
    servers: tuple[str, ...] = ("mcpServers",)
    skills: str
    env: str = ""
    # What an HTTP entry must say besides its URL; None where a key can be given only over stdio.
    http: dict[str, str] | None = field(default_factory=dict)
    # Its entry names the key, and its env file holds it.
    refers_to_key: bool = False
    strict_json: bool = False
    note: str = ""

    @property
    def config_path(self) -> Path:
        return _path(self.config)

    @property
    def env_path(self) -> Path | None:
        return _path(self.env) if self.env else None

    @property
    def skill_path(self) -> Path:
        return _path(self.skills) / SERVER_NAME / "SKILL.md"

    @property
    def entry_path(self) -> tuple[str, ...]:
        return (*self.servers, SERVER_NAME)

    @property
    def in_project(self) -> bool:
        """Whether its config is in the current folder, where it may be committed, or be someone else's."""
        return self.config.startswith(".")

    def entry(self, url: str, key: str, *, stdio: bool = False, bridge: tuple[str, ...] = BRIDGE) -> dict[str, Any]:
        key = f"${{{KEY}}}" if self.refers_to_key else key
        if stdio or self.http is None:
            return {"command": bridge[0], "args": list(bridge[1:]), "env": {URL: url, KEY: key}}
        return {**self.http, "url": url, "headers": {"Authorization": f"Bearer {key}"}}


def _path(pattern: str) -> Path:
    return Path(pattern.format(settings=user_config_path(roaming=True))).expanduser().absolute()


HOSTS = {
    host.name: host
    for host in (
        Host(
            name="claude-code",
            title="Claude Code",
            config=".mcp.json",
            skills="~/.claude/skills",
            http={"type": "http"},
            strict_json=True,
            note="The file holds the key: add .mcp.json* to .gitignore.",
        ),
        Host(
            name="claude-desktop",
            title="Claude Desktop",
            config="{settings}/Claude/claude_desktop_config.json",
            skills="{settings}/Claude/skills",
            http=None,
            strict_json=True,
            note="It takes skills only by upload: zip the skill's folder and add it in the app's settings.",
        ),
        Host(
            name="cursor",
            title="Cursor",
            config="~/.cursor/mcp.json",
            skills="~/.cursor/skills",
            note="If Cursor asks you to sign in, it has ignored the key: run setup with --stdio.",
        ),
        Host(
            name="hermes",
            title="Hermes",
            config="~/.hermes/config.yaml",
            servers=("mcp_servers",),
            skills="~/.hermes/skills",
            env="~/.hermes/.env",
            refers_to_key=True,
        ),
        Host(
            name="openclaw",
            title="OpenClaw",
            config="~/.openclaw/openclaw.json",
            servers=("mcp", "servers"),
            skills="~/.openclaw/skills",
            env="~/.openclaw/.env",
            http={"transport": "streamable-http"},
            note="It says nothing in chat when a server fails to connect; doctor does.",
        ),
    )
}


def host_named(typed: str) -> Host:
    name = "-".join(typed.lower().replace("_", " ").split())
    if name not in HOSTS:
        raise Refusal("unknown_host", f"{typed[:40]!r} is not a host. The hosts are {', '.join(HOSTS)}.")
    return HOSTS[name]
