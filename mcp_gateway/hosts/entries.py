"""A server entry as its host would read it, and a connection made the way that the entry says."""

import json
import os
import queue
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from core.errors import Refusal
from core.text import one_line
from mcp_gateway.hosts.documents import Document
from mcp_gateway.hosts.profiles import BRIDGE, KEY, URL, Host
from mcp_gateway.hosts.relay import Message, Relay

PATIENCE_SECONDS = 30
REFERENCE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    url: str = ""
    headers: dict[str, str] = {}
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    enabled: bool = True
    disabled: bool = False

    @property
    def values(self) -> dict[str, str]:
        """The URL and key that it passes on, where it shows them."""
        bearer = next((value for name, value in self.headers.items() if name.lower() == "authorization"), "")
        given = self.env if self.command else {URL: self.url, KEY: bearer}
        return {name: given[name] for name in (URL, KEY) if given.get(name)}

    def connect(self) -> "Relay | Child":
        return Child(self) if self.command else Relay(self.url, self.headers, patience_seconds=PATIENCE_SECONDS)


def read_entry(host: Host, variables: Mapping[str, str]) -> Entry:
    raw, name = Document.read(host.config_path).get(host.entry_path), ".".join(host.entry_path)

    def faulty(problem: str) -> Refusal:
        return Refusal("bad_entry", f"{name} in {host.config_path} {problem}.")

    def expanded(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expanded(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(expanded, value))
        return REFERENCE.sub(looked_up, value) if isinstance(value, str) else value

    def looked_up(reference: re.Match[str]) -> str:
        if host.in_project and reference[1] not in (URL, KEY):
            raise faulty(f"uses {reference[1]}; a project's file is given only {URL} and {KEY}")
        if (value := variables.get(reference[1], reference[2])) is None:
            raise faulty(f"uses {reference[1]}, which is not set")
        return value

    if not isinstance(raw, dict):
        raise faulty("is missing")
    try:
        # Claude Desktop passes ${NAME} on as it stands.
        entry = Entry.model_validate(raw if host.http is None else expanded(raw))
    except ValidationError as errors:
        raise faulty(f"has a malformed {errors.errors()[0]['loc'][0]}") from None
    if entry.disabled or not entry.enabled:
        raise Refusal("disabled_entry", f"{name} in {host.config_path} is disabled.")
    if entry.command:
        if not shutil.which(entry.command):
            raise faulty(f"starts {entry.command}, and there is no such program")
        if host.in_project and (entry.command, *entry.args) != BRIDGE:
            raise faulty("starts something other than this bridge, which is not run from a project's file")
        if host.in_project and (others := ", ".join(sorted(entry.env.keys() - {URL, KEY}))):
            reason = f"{name} in {host.config_path} sets {others}, which is not taken from a project's file."
            raise Refusal("foreign_variable", reason)
    elif host.http is None or not entry.url:
        raise faulty("has no command" + (f"; {host.title} takes a key only over stdio" if entry.url else " or url"))
    elif lacking := [f'"{key}": "{value}"' for key, value in host.http.items() if raw.get(key) != value]:
        raise faulty(f"lacks {lacking[0]}, without which {host.title} does not use streamable HTTP")
    elif KEY not in entry.values:
        raise faulty("has no Authorization header, so it sends no key")
    elif not all(text.isascii() and text.isprintable() for header in entry.headers.items() for text in header):
        raise faulty("has a header with characters that HTTP cannot carry")
    return entry


class Child:
    """A server on stdio, started as a host starts it."""

    def __init__(self, entry: Entry) -> None:
        # A host does not have this shell's settings.
        inherited = {name: value for name, value in os.environ.items() if name not in (URL, KEY)}
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._lines: queue.Queue[bytes] = queue.Queue()
        try:
            self._process = subprocess.Popen(
                [entry.command, *entry.args],
                env=inherited | entry.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                bufsize=0,
            )
        except OSError as error:
            raise Refusal("bad_entry", f"{entry.command} cannot be started: {error.strerror}.") from None
        threading.Thread(target=self._listen, daemon=True).start()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._errors.close()

    def send(self, message: Message) -> Message | None:
        assert self._process.stdin
        with suppress(OSError):  # It has ended, and why is read below.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
        while "id" in message:
            answer = self._next()
            if answer.get("id") == message["id"]:
                return answer
        return None

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            self._lines.put(line)
        self._lines.put(b"")

    def _next(self) -> Message:
        try:
            if line := self._lines.get(timeout=PATIENCE_SECONDS):
                return dict(json.loads(line))
        except queue.Empty:
            raise Refusal("bad_entry", f"The entry's command did not answer in {PATIENCE_SECONDS} s.") from None
        except (ValueError, TypeError):
            raise Refusal("bad_entry", "The entry's command wrote something other than MCP.") from None
        self._errors.seek(0)
        said = one_line(self._errors.read().decode(errors="replace"))[-300:]
        raise Refusal("bad_entry", f"The entry's command ended without answering. {said}".strip())
