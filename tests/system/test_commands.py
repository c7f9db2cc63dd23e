import csv
import socket

import pytest

from core import config as configuration
from core.config import Config, ConfigError


def test_bad_input_gets_one_line_and_writes_nothing(deployment):
    create = ("agent", "create", "bot", "--tenant", "acme")
    with socket.create_server(("127.0.0.1", deployment.port)):
        for arguments, env, cause in [
            ((*create, "--limit", "max_order=5"), {}, "max_order_usd"),
            ((*create, "--limit", "max_order_usd="), {}, "not a finite number"),
            ((*create, "--cash", "1,5"), {}, "ambiguous"),
            ((*create, "--preset", "bold"), {}, "standard, probation, alpha"),
            (("agent", "create", "bot", "--tenant", "a/b"), {}, "letters, digits and hyphens"),
            (create, {"MAX_POSITION_USD": "lots"}, "MAX_POSITION_USD"),
            (("audit", "verify", "--tenant", "acme"), {}, "no tenant"),
            (("serve",), {}, "cannot listen"),
            (("sync",), {}, "could not be reached"),
            (("sandbox", "--fault", "kalshi:sad"), {}, "rate_limited"),
            (("snyc",), {}, "invalid choice"),
        ]:
            done = deployment.run(*arguments, **env)
            assert (done.returncode > 0, done.stdout) == (True, ""), arguments
            assert cause in done.stderr.splitlines()[-1]
            assert "Traceback" not in done.stderr


def test_sync_then_export(deployment, venues):
    venues.world.populate()
    deployment.env |= venues.sandbox.settings()
    done = deployment.run("sync", DEFAULT_MODE="live")
    assert "opportunities: 5" in done.stdout
    assert "the default mode is always paper" in done.stderr

    agent = deployment.agent("bot", "--cash", "$1,000", "--limit", "max_order_usd= 25 ", "--experiment")
    assert (agent["mcp_url"], agent["experiment"]) == (f"{deployment.url}/t/acme/mcp", True)
    assert "already has an agent" in deployment.run("agent", "create", "BOT", "--tenant", "acme").stderr
    deployment.run("audit", "export", "--output", "trail.csv")
    rows = list(csv.DictReader((deployment.folder / "trail.csv").read_text().splitlines()))
    assert [row["action"] for row in rows] == ["tenant.created", "agent.created", "account.funded", "key.issued"]
    assert '"max_order_usd": "25"' in rows[1]["data"]
    assert '"cash_usd": "1000"' in rows[2]["data"]


class TestSettings:
    @pytest.fixture(autouse=True)
    def env_file(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setitem(Config.model_config, "env_file", ".env")
        monkeypatch.setenv("PREDMARKET_HOME", str(tmp_path / "home"))
        return tmp_path / ".env"

    def test_an_env_file_as_windows_saves_it(self, env_file):
        env_file.write_bytes('\ufeffexport MAX_POSITION_USD="$1,000" # cap\r\n\r\nKALSHI_USE = Off\r\n'.encode())
        config = configuration.load()
        assert (config.max_position_usd, config.kalshi_use) == (1000, "off")

    @pytest.mark.parametrize(
        ("line", "named"),
        [
            ("MAX_POSITION_USD=", "MAX_POSITION_USD"),
            ("MAX_POSITION_USD=inf", "MAX_POSITION_USD"),
            ("\nMAX_POSITION_USD: 5", "line 2"),
            ("KALSHI_READS_PER_SECOND=0", "KALSHI_READS_PER_SECOND"),
            ("PAID_ENABLED=maybe", "PAID_ENABLED"),
            ("PUBLIC_URL=example.com", "PUBLIC_URL"),
            ("REDIS_URL=redis://host:port", "REDIS_URL"),
        ],
    )
    def test_a_malformed_setting_is_named(self, env_file, line, named):
        env_file.write_text(line)
        with pytest.raises(ConfigError, match=named):
            configuration.load()

    def test_secrets_are_generated_once_and_only_without_a_shared_database(self, monkeypatch):
        for name in ("SECRET_KEY", "AUDIT_KEY", "DATABASE_URL"):
            monkeypatch.delenv(name)
        first = configuration.load()
        assert first.secret_key != first.audit_key == configuration.load().audit_key
        assert (first.predmarket_home / "secrets.json").stat().st_mode & 0o077 == 0
        monkeypatch.setenv("DATABASE_URL", "postgres://127.0.0.1/predmarket")
        with pytest.raises(ConfigError, match="SECRET_KEY, AUDIT_KEY must be set"):
            configuration.load()


def test_the_deployment_check_is_clean_with_an_https_address(deployment):
    done = deployment.run("check", "--deploy", "--fail-level", "DEBUG", PUBLIC_URL="https://predmarket.example.com")
    assert (done.returncode, done.stderr) == (0, "")
    assert "no issues (1 silenced)" in done.stdout


def test_invite_prints_a_link(deployment):
    deployment.agent()
    done = deployment.run("invite", "officer@example.com", "--tenant", "acme", "--role", "Risk officer")
    assert done.stdout.startswith(f"{deployment.url}/join/")


@pytest.mark.parametrize("deployment", ["fresh"], indirect=True)
def test_halt_acts_only_on_a_deployment_that_exists(deployment):
    assert "no deployment" in deployment.run("halt").stderr
    deployment.agent()
    assert "Full halt: live trading by every team" in deployment.run("halt", "--mode", "LIVE").stdout
    assert "not halted" in deployment.run("halt", "--lift").stdout
