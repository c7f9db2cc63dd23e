"""Adding Predmarket to a host: its server entry, its env file and the skill."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mcp_gateway.hosts import env, files
from mcp_gateway.hosts.documents import Document, Keys
from mcp_gateway.hosts.entries import REFERENCE
from mcp_gateway.hosts.profiles import KEY, URL, Host

SKILL = Path(__file__).with_name("SKILL.md")
HTTP_KEYS, STDIO_KEYS = ("url", "headers"), ("command", "args", "env", "cwd")
KIND_KEYS, HTTP_KINDS = ("type", "transport"), ("http", "streamable-http")


def install(host: Host, url: str, key: str, *, stdio: bool = False) -> dict[Path, str]:
    """Write a host's files, and say what became of each. If one does not parse, none is changed."""
    stored = {URL: url, KEY: key} if host.env_path else {}
    # Claude Desktop passes ${NAME} on as it stands.
    variables = {} if host.http is None else env.variables(host) | stored
    config = _with_entry(Document.read(host.config_path), host.entry_path, host.entry(url, key, stdio=stdio), variables)
    texts = {host.env_path: env.with_values(host.env_path, stored)} if host.env_path else {}
    texts |= {config.path: config.text, host.skill_path: files.read(SKILL)}
    return {path: files.save(path, text) for path, text in texts.items()}


def _with_entry(config: Document, keys: Keys, entry: dict[str, Any], variables: Mapping[str, str]) -> Document:
    """The config with our entry. What a person added to an earlier one, such as a timeout or a proxy, stays."""
    old = config.get(keys)
    if not isinstance(old, dict) or not old:
        return config.put(keys, entry)
    stdio = "command" in entry
    unfit = {name for name in old if name in (HTTP_KEYS if stdio else STDIO_KEYS)}
    unfit |= {name for name in KIND_KEYS if name in old and old[name] not in (["stdio"] if stdio else HTTP_KINDS)}
    if unfit := unfit - entry.keys():
        old = {name: value for name, value in old.items() if name not in unfit}
        config = config.put(keys, old or entry)
    for path, value in _settings(entry, old):
        # A key that was kept out of the file with ${NAME} stays out of it.
        if _expanded(config.get((*keys, *path)), variables) != value:
            config = config.put((*keys, *path), value)
    return config


def _settings(entry: dict[str, Any], old: dict[str, Any]) -> Iterator[tuple[Keys, Any]]:
    for name, value in entry.items():
        if isinstance(value, dict) and isinstance(old.get(name), dict):
            # Headers have no case, so a second spelling would send two keys.
            spelled = {str(inner).lower(): str(inner) for inner in old[name]} if name == "headers" else {}
            for inner in value:
                yield (name, spelled.get(inner.lower()) or inner), value[inner]
        else:
            yield (name,), value


def _expanded(value: Any, variables: Mapping[str, str]) -> Any:
    return REFERENCE.sub(lambda named: variables.get(named[1], named[0]), value) if isinstance(value, str) else value
