import base64

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa

from core.config import Config, ConfigError, read
from markets.venues.kalshi.settings import load_private_key
from markets.venues.kalshi.signing import kalshi_headers


@pytest.fixture
def environment(monkeypatch):
    for name in Config.model_fields:
        if name.endswith("_url"):
            monkeypatch.delenv(name.upper(), raising=False)

    def settings(**values):
        for name, value in values.items():
            monkeypatch.setenv(name, str(value))
        return read()

    return settings


def test_kalshi_is_streamed_only_with_a_key(environment, key_file):
    assert [environment().socket_url(venue)[:6] for venue in ("polymarket", "kalshi")] == ["wss://", ""]
    assert environment(KALSHI_KEY_ID="id", KALSHI_PRIVATE_KEY_PATH=key_file()).socket_url("kalshi")[:6] == "wss://"


@pytest.mark.parametrize("moved", ["POLYMARKET_GAMMA_URL", "POLYMARKET_CLOB_URL", "KALSHI_API_URL"])
def test_a_relocated_venue_is_polled_unless_its_socket_is_named(environment, moved):
    socket = f"{moved.partition('_')[0]}_WS_URL"
    assert getattr(environment(**{moved: "http://127.0.0.1:9"}), socket.lower()) == ""
    assert getattr(environment(**{socket: "ws://127.0.0.1:9"}), socket.lower()) == "ws://127.0.0.1:9"


def test_a_key_that_cannot_sign_stops_start_up(environment, key_file, tmp_path):
    wrong_kind = key_file(ec.generate_private_key(ec.SECP256R1()))
    for path, problem in (("", "together"), (tmp_path / "absent", "cannot read"), (wrong_kind, "RSA or Ed25519")):
        with pytest.raises(ConfigError, match=f"KALSHI_PRIVATE_KEY_PATH: .*{problem}"):
            environment(KALSHI_KEY_ID="id", KALSHI_PRIVATE_KEY_PATH=path)


@pytest.mark.parametrize(
    ("generate", "scheme"),
    [
        (ed25519.Ed25519PrivateKey.generate, ()),
        (
            lambda: rsa.generate_private_key(65537, 2048),
            (padding.PSS(padding.MGF1(hashes.SHA256()), 32), hashes.SHA256()),
        ),
    ],
)
def test_the_handshake_is_signed_by_the_keys_own_scheme(key_file, generate, scheme):
    key = generate()
    headers = kalshi_headers("id", load_private_key(key_file(key)), "GET", "/trade-api/ws/v2")
    text = f"{headers['KALSHI-ACCESS-TIMESTAMP']}GET/trade-api/ws/v2".encode()
    key.public_key().verify(base64.b64decode(headers["KALSHI-ACCESS-SIGNATURE"]), text, *scheme)
    assert (headers["KALSHI-ACCESS-KEY"], len(headers["KALSHI-ACCESS-TIMESTAMP"])) == ("id", 13)
