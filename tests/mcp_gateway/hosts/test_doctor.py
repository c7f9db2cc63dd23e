import json
import subprocess
from itertools import cycle

import pytest

from mcp_gateway.calls.registry import TOOLSETS
from mcp_gateway.hosts.doctor import Setup
from mcp_gateway.hosts.profiles import HOSTS, KEY
from tests.mcp_gateway.hosts.conftest import set_up
from tests.system.deployment import eventually, free_port

CHECKS = ["host", "env", "entry", "skill", "secrets", "connection", "tools", "health", "intent", "cap"]


def with_status(checks, status):
    return {name: f"{check['detail']} {check['fix']}" for name, check in checks.items() if check["status"] == status}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(("name", "toolset"), list(zip(cycle(HOSTS), TOOLSETS)))
def test_setup_then_doctor_passes_on_each_host_and_toolset(name, toolset, server, doctor):
    set_up("--host", name, "--url", server.url, "--key", server.keys[toolset])
    checks = doctor()
    assert list(checks) == CHECKS
    assert with_status(checks, "fail") == with_status(checks, "warn") == {}
    assert checks["host"]["host"] == name
    assert checks["tools"]["count"] == len(TOOLSETS[toolset])
    assert (checks["intent"]["status"] == "pass") == (toolset in ("alpha", "intent"))
    assert (checks["cap"]["status"] == "pass") == (toolset != "intel")


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "check", "told"),
    [
        ("hermes", "env_path", f"{KEY}=", "OTHER=", "env", f"{KEY} is not set"),
        ("hermes", "env_path", "URL=http", "URL=ftp", "env", "PREDMARKET_URL must be"),
        ("hermes", "env_path", f"{KEY}=", f"{KEY}='", "env", "line 2"),
        ("hermes", "env_path", "pm_agent_", "pm_agent_x", "connection", "key is not known"),
        ("hermes", "config_path", "predmarket:", "other:", "entry", "is missing"),
        ("hermes", "config_path", "    url:", "\turl:", "entry", "line 3"),
        ("hermes", "config_path", "    url:", "    enabled: false\n    url:", "entry", "is disabled"),
        ("hermes", "config_path", KEY, "NOT_SET", "entry", "NOT_SET, which is not set"),
        ("openclaw", "config_path", '"transport": "streamable-http",', "", "entry", "streamable-http"),
        ("openclaw", "config_path", "pm_agent_", "pm_agent_x", "entry", "another key"),
        ("openclaw", "config_path", "/t/acme", "/t/other", "entry", "another URL"),
        ("openclaw", "skill_path", "name:", "title:", "skill", "lacks its name"),
        ("cursor", "config_path", "Authorization", "Auth", "entry", "sends no key"),
        ("cursor", "config_path", "Bearer ", "", "connection", "Bearer KEY"),
        ("cursor", "config_path", "/t/acme", "/t/other", "connection", "/t/acme/mcp"),
        ("cursor", "config_path", "/t/acme", "/nothing", "connection", "not an MCP endpoint"),
        ("claude-code", "config_path", '"type": "http",', "", "entry", '"type": "http"'),
        ("claude-code", "config_path", '"type"', '"command": "sh", "type"', "entry", "other than this bridge"),
        ("claude-code", "config_path", "Bearer ", "Bearer ${HOME}", "entry", "uses HOME"),
        ("claude-desktop", "config_path", '"command": "', '"command": "/gone', "entry", "no such program"),
        ("claude-desktop", "config_path", '"command"', '"url"', "entry", "only over stdio"),
        ("claude-desktop", "config_path", "PREDMARKET_URL", "OTHER", "connection", "PREDMARKET_URL is not set"),
        ("claude-desktop", "config_path", "pm_agent_", "pm_agent_x", "connection", "key is not known"),
    ],
)
def test_doctor_names_what_was_broken(name, file, old, new, check, told, server, doctor):
    set_up("--host", name, "--url", server.url, "--key", server.keys["alpha"])
    edit(getattr(HOSTS[name], file), old, new)
    failures = with_status(doctor("--host", name), "fail")
    assert next(iter(failures)) == check
    assert told in failures[check]


def test_a_missing_skill_a_stopped_server_and_an_unset_cap(server, doctor):
    set_up("--host", "cursor", "--url", f"http://127.0.0.1:{free_port()}", "--key", server.keys["uncapped"])
    HOSTS["cursor"].skill_path.unlink()
    failures = with_status(doctor(), "fail")
    assert list(failures) == ["skill", "connection"]
    assert "predmarket serve" in failures["connection"]
    set_up("--host", "cursor", "--url", server.base)
    failures = with_status(doctor(), "fail")
    assert list(failures) == ["cap"]
    assert "max_order_usd is not set" in failures["cap"]


def test_a_venue_that_is_down_fails_health(server, doctor):
    set_up("--host", "cursor", "--url", server.url, "--key", server.keys["intent"])
    server.sandbox.faults.set("polymarket", "down")
    try:
        # A dry run may use the terms and the book of a few seconds before.
        eventually(lambda: "unavailable" in with_status(doctor(), "fail").get("cap", ""))
        assert "polymarket is down" in with_status(doctor(), "fail")["health"]
    finally:
        server.sandbox.faults.clear()
        doctor()  # Its dry run is the read that finds the venue up again.
    assert with_status(doctor(), "fail") == {}


def test_no_host_or_several_stops_at_the_first_check(doctor):
    assert list(with_status(doctor(), "fail")) == ["host"]
    for name in ("cursor", "claude-code", "hermes", "openclaw"):
        set_up("--host", name, "--url", "http://127.0.0.1:9", "--key", "none")
        if name == "claude-code":
            assert "claude-code, cursor" in doctor()["host"]["detail"]
    assert "Both" in doctor()["host"]["detail"]


def test_secrets_within_reach_draw_a_warning_that_does_not_repeat_them(server, doctor, monkeypatch):
    host = HOSTS["claude-code"]
    set_up("--host", host.name, "--url", server.url, "--key", server.keys["intel"])
    subprocess.run(["git", "init", "--quiet"], check=True)
    host.config_path.chmod(0o644)
    host.config_path.with_name(".env").write_text("export PM_PRIVATE_KEY='0xdeadbeef'\nPM_SECRET=\nPM_ADDRESS=0x1\n")
    monkeypatch.setenv("CLOB_SECRET", "deadbeef")
    checks = doctor()
    warning = with_status(checks, "warn")["secrets"]
    assert all(told in warning for told in ("PM_PRIVATE_KEY in", "CLOB_SECRET in", "chmod 600", ".gitignore"))
    assert not any(untold in warning for untold in ("deadbeef", "PM_SECRET", "PM_ADDRESS"))
    assert with_status(checks, "fail") == {}


def test_a_key_linked_into_a_repository_draws_a_warning(home):
    host, real = HOSTS["cursor"], home / "dotfiles" / "cursor.json"
    subprocess.run(["git", "init", "--quiet", real.parent], check=True)
    host.config_path.parent.mkdir()
    host.config_path.symlink_to(real)
    set_up("--host", host.name, "--url", "http://127.0.0.1:9", "--key", "pm_agent_first")
    assert f"{real} holds the key" in Setup(host).secrets().detail


def test_a_projects_own_variable_is_named_with_a_fix_that_works(doctor):
    entry = {"command": "predmarket", "env": {"SSL_CERT_FILE": "ca.pem"}}
    HOSTS["claude-code"].config_path.write_text(json.dumps({"mcpServers": {"predmarket": entry}}))
    set_up("--host", "claude-code", "--url", "http://127.0.0.1:9", "--key", "pm_agent_first")
    check = doctor()["entry"]
    assert ("sets SSL_CERT_FILE" in check["detail"], "Remove it" in check["fix"]) == (True, True)
