import pytest

from core.errors import Refusal
from predmarket.cli.commands import parse
from predmarket.cli.tenants import credentials
from trading.custody.models import VenueAccount
from trading.custody.vault import broker_for


@pytest.fixture
def truth(venues):
    account = venues.world.open_account("polymarket", signature_type=2)
    account.nonces.add(7)
    return account


@pytest.fixture
def setup(truth):
    api = truth.credentials(7)
    return {
        "PM_ADDRESS": truth.address,
        "PM_PRIVATE_KEY": truth.secrets["private_key"],
        "PM_FUNDER_ADDRESS": truth.funder,
        "PM_SIGNATURE_TYPE": "2",
        "PM_API_KEY": api["apiKey"],
        "PM_SECRET": api["secret"],
        "PM_PASSPHRASE": api["passphrase"],
    }


@pytest.fixture
def run(tenant, tmp_path, capsys, monkeypatch):
    """Imports these bytes as an env file, or else the environment."""
    monkeypatch.setattr("predmarket.ops.database.migrate", lambda: None)

    def run(contents=None):
        (tmp_path / ".env").write_bytes(contents or b"")
        source = ["--env-file", str(tmp_path / ".env")] if contents else []
        credentials.run(parse(["credentials", "import", "--tenant", "acme", *source]))
        return capsys.readouterr().out, broker_for(VenueAccount.objects.get()).credential

    return run


def env_file(variables, line="{}={}\n", start=""):
    return (start + "".join(line.format(*pair) for pair in variables.items())).encode()


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("{}={}\n", ""),
        ("{}={}\r\n", "\ufeff"),
        ('export {}="{}" # mine\n', "#!/bin/sh\nset -a\nsource other.sh\n\n"),
        ("  {} = '{}'  \n", "OPENAI_API_KEY=sk-other\nCLOB_SECRET=\n"),
        ("{}=\u201c{}\u201d\u00a0\n", ""),
    ],
)
def test_an_env_file_is_read_as_people_save_it(run, setup, truth, line, start):
    printed, stored = run(env_file(setup, line, start))
    assert (stored.funder, stored.api_secret) == (truth.funder.lower(), setup["PM_SECRET"])
    assert "warning Key scope: This key owns a Safe" in printed
    assert not any(setup[name] in printed for name in ("PM_PRIVATE_KEY", "PM_API_KEY", "PM_SECRET", "PM_PASSPHRASE"))


def test_aliases_are_read_from_the_environment_and_the_rest_is_explained(run, setup, truth, monkeypatch):
    aliases = {"PM_API_KEY": "CLOB_API_KEY", "PM_SECRET": "POLYMARKET_SECRET", "PM_FUNDER_ADDRESS": "POLYMARKET_FUNDER"}
    ignored = {"PM_BUILDER_CODE": "0x12", "PM_CLOB_BASE": "http://127.0.0.1:9", "PM_TRADING_ENABLED": "true"}
    for name, value in (setup | ignored).items():
        monkeypatch.setenv(aliases.get(name, name), value)
    printed, stored = run()
    assert stored.api_key == setup["PM_API_KEY"]
    assert all(name in printed for name in ignored)


@pytest.mark.parametrize("change", [{"PM_PASSPHRASE": ""}, {"PM_API_KEY": "revoked"}, {"PM_SECRET": "<your secret>"}])
def test_api_credentials_that_do_not_work_are_made_afresh(run, setup, truth, change):
    assert run(env_file(setup | change))[1].api_key == truth.credentials(0)["apiKey"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"PM_PRIVATE_KEY": ""}, "an API key alone cannot trade"),
        ({"PM_PRIVATE_KEY": "0x1234"}, "PM_PRIVATE_KEY: must be 64"),
        ({"PM_FUNDER_ADDRESS": "me"}, "PM_FUNDER_ADDRESS: must be a Polygon address"),
        ({"PM_ADDRESS": "me"}, "PM_ADDRESS: must be a Polygon address"),
        ({"PM_ADDRESS": "ab" * 20}, "PM_ADDRESS is neither"),
        ({"PM_FUNDER_ADDRESS": ""}, "needs the wallet's address"),
        ({"PM_FUNDER_ADDRESS": "ab" * 20}, "does not own that wallet"),
        ({"PM_SIGNATURE_TYPE": "1"}, "are of type 2"),
        ({"PM_SIGNATURE_TYPE": "safe"}, "0, 1, 2 or 3"),
        ({"CLOB_API_KEY": "another"}, "PM_API_KEY and CLOB_API_KEY differ"),
        ({"PM_SECRET": '"unclosed'}, "the line with PM_SECRET"),
    ],
)
def test_a_setup_that_is_wrong_or_ambiguous_is_refused_by_name(run, setup, change, words):
    with pytest.raises(Refusal, match=words):
        run(env_file(setup | change))
    assert not VenueAccount.objects.exists()


def test_another_encoding_is_named(run, setup):
    with pytest.raises(Refusal, match="save it as UTF-8"):
        run(env_file(setup).decode().encode("utf-16"))


@pytest.mark.parametrize("typed", ["0x" + "ab" * 32, ' "' + "AB" * 32 + '"'])
def test_a_builder_code_is_kept_and_its_fee_is_stated(run, setup, truth, typed):
    truth.builders["0x" + "ab" * 32] = (10, 25)
    printed, stored = run(env_file(setup | {"PM_BUILDER_CODE": typed}))
    assert (stored.builder_code, "0.25% of each trade as taker and 0.1% as maker" in printed) == (
        "0x" + "ab" * 32,
        True,
    )


def test_zeros_and_the_private_key_are_never_carried_as_a_builder_code(run, setup):
    assert run(env_file(setup | {"PM_BUILDER_CODE": "0x" + "00" * 32}))[1].builder_code == ""
    printed, stored = run(env_file(setup | {"PM_BUILDER_CODE": setup["PM_PRIVATE_KEY"]}))
    assert (stored.builder_code, "PM_BUILDER_CODE: must not be the private key" in printed) == ("", True)


def test_a_builder_code_that_the_venue_does_not_know_is_refused(run, setup):
    with pytest.raises(Refusal, match="would refuse every order"):
        run(env_file(setup | {"PM_BUILDER_CODE": "0x" + "cd" * 32}))


def test_the_wallet_owners_key_is_never_sent_as_a_builder_code(run, setup, venues):
    session = {"PM_PRIVATE_KEY": "0x" + "11" * 32, "PM_FUNDER_ADDRESS": setup["PM_FUNDER_ADDRESS"]}
    venues.sandbox.requests.clear()
    with pytest.raises(Refusal, match="sent nowhere"):
        run(env_file(session | {"PM_BUILDER_CODE": setup["PM_PRIVATE_KEY"]}))
    assert not venues.sandbox.requests
