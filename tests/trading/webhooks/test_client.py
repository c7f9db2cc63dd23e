"""The guard on addresses is tried with a stub resolver and a stub connection, so nothing but loopback is reached."""

import ssl
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpcore
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from core.config import Config
from core.errors import Refusal
from tests.receiver import Receiver
from trading.webhooks import client
from trading.webhooks.addresses import parse_url
from trading.webhooks.client import Client, Outcome

PUBLIC = ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]
NOT_PUBLIC = [
    *("127.0.0.1", "127.8.8.8", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.7.7", "100.64.0.1"),
    *("198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fe80::1%eth0", "fd12::1"),
    *("fec0::1", "ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:a00:1::"),
    "2001:0:5db8:d822::f5ff:fffe",
]
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


def redirect(location):
    return f"HTTP/1.1 307 Moved\r\nLocation: {location}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode()


class Network:
    def __init__(self):
        self.answers, self.replies, self.connected, self.down = [], [], [], set()

    def resolve(self, host):
        return self.answers.pop(0)

    def connect(self, address, port, seconds):
        self.connected.append(address)
        if address in self.down:
            raise httpcore.ConnectError
        return httpcore.MockStream([self.replies.pop(0) if self.replies else OK])


@pytest.fixture
def network(monkeypatch):
    network = Network()
    monkeypatch.setattr(client, "resolve", network.resolve)
    monkeypatch.setattr(client, "connect", network.connect)
    return network


def post(url="https://hooks.example/path"):
    with closing(Client()) as sender:
        return sender.post(url, {}, b"{}")


@pytest.mark.parametrize("address", PUBLIC + NOT_PUBLIC)
def test_only_a_public_address_is_connected_to(network, address):
    network.answers = [[address]]
    outcome = post()
    if address in PUBLIC:
        assert (outcome, network.connected) == (Outcome(200), [address])
    else:
        assert ("private or link-local" in outcome.error, network.connected) == (True, [])


def test_a_name_is_checked_at_each_connection_and_looked_up_once_for_it(network):
    network.answers = [[PUBLIC[0]], ["10.0.0.1"]]
    with closing(Client()) as sender:
        statuses = [sender.post("https://hooks.example/", {}, b"{}").status for _ in range(2)]
    assert (statuses, network.connected) == ([200, None], [PUBLIC[0]])


def test_the_next_allowed_address_is_tried(network):
    network.answers, network.down = [[PUBLIC[1], "10.0.0.1", PUBLIC[0]]], {PUBLIC[1]}
    assert (post().status, network.connected) == (200, [PUBLIC[1], PUBLIC[0]])


def test_the_operator_allows_networks_and_only_there_plain_http(network, config):
    config.webhook_allowed_networks = "10.1.0.0/16, ::1"
    network.answers = [["10.1.2.3"], ["::1"], ["10.2.0.1"], [PUBLIC[0]]]
    assert [post("http://hooks.example/").status for _ in range(4)] == [200, 200, None, None]
    assert network.connected == ["10.1.2.3", "::1"]
    with pytest.raises(ValueError, match="IP addresses or networks"):
        Config(webhook_allowed_networks="true")


def test_a_redirect_is_followed_only_if_allowed_and_is_checked_again(network, config):
    def follow(*hops):
        network.answers = [[PUBLIC[0]], *([address] for _, address in hops)]
        network.replies, network.connected = [redirect(location) for location, _ in hops], []
        return post().error, len(network.connected)

    assert follow(("/new", PUBLIC[0])) == ("It redirected, which the operator has not allowed. Enter the final URL.", 1)
    config.webhook_follow_redirects = True
    assert follow(("/new", PUBLIC[0]), ("https://other.example/", PUBLIC[1])) == ("", 3)
    for hops, phrase, connections in (
        ([("https://inner.example/", "10.0.0.1")], "private", 1),
        ([("http://other.example/", PUBLIC[0])], "https://", 1),
        ([("ftp://other.example/", PUBLIC[0])], "web address", 1),
        ([("https://other.example:x/", PUBLIC[0])], "web address", 1),
        ([("/again", PUBLIC[0])] * 9, "over 3 times", 4),
    ):
        error, count = follow(*hops)
        assert (phrase in error, count) == (True, connections)


@pytest.mark.parametrize(
    ("url", "phrase"),
    [
        *((url, "whole URL") for url in ("example.com", "ftp://example.com", "https://", "https://a b.example")),
        *((url, "whole URL") for url in ("https://a..example", "https://a.example:0", "https://a.example:99999")),
        *((url, "whole URL") for url in ("https://a.example/x https://b.example", "https://[::1", "https://xn--/")),
        *((url, "private") for url in ("https://localhost/", "https://10.0.0.1/", "https://[::ffff:10.0.0.1]/")),
        ("http://example.com/", "https://"),
        ("https://me:pw@example.com/", "password"),
        (f"https://example.com/{'x' * 2000}", "at most"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_url_is_refused_when_it_is_entered(url, phrase):
    with pytest.raises(Refusal, match=phrase):
        parse_url(url)


def test_a_pasted_url_is_tidied():
    assert parse_url(' "HTTPS://Bücher.example/a?b=c#d"\n') == "https://xn--bcher-kva.example/a?b=c"


def drip(start, piece, seconds):
    def answer(handler):
        handler.wfile.write(start)
        while not handler.server.closing.wait(seconds):
            handler.wfile.write(piece)

    return answer


def test_a_reply_that_never_ends_is_cut_off_by_time(receiver, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.3)
    receiver.answers = [drip(b"HTTP/1.1 200 OK\r\nX: ", b"x", 0.02)]
    assert post(receiver.url) == Outcome(error="It did not answer within 0.3 s.")


def test_a_resolver_that_hangs_is_not_waited_for(network, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.05)
    released = threading.Event()
    monkeypatch.setattr(client, "resolve", lambda _: released.wait())
    assert (post().error, network.connected) == ("Its host's name could not be looked up.", [])
    released.set()


def test_a_reply_that_never_ends_is_cut_off_by_size(receiver, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 3600)
    receiver.answers = [
        drip(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 9999, 0),
        drip(b"", b"HTTP/1.1 102 Processing\r\n\r\n" * 99, 0),
        lambda handler: handler.wfile.write(b"s3cr3t\r\n\r\n"),
    ]
    assert [post(receiver.url) for _ in range(3)] == [
        Outcome(200),
        Outcome(error="The reply's headers are too large."),
        Outcome(error="It closed the connection, or did not answer in HTTP."),
    ]


@pytest.mark.parametrize(
    ("value", "seconds"), [("7", 7), ("soon", 0), ("-1", 0), ("\xb2", 0), ("9" * 5000, 10**9 - 1)], ids=range(5)
)
def test_any_retry_after_is_read_safely(receiver, value, seconds):
    receiver.answers = [(429, {"Retry-After": value})]
    assert post(receiver.url).retry_after_seconds == seconds


def test_a_certificate_is_checked_against_the_name_and_not_the_address(receiver, tmp_path, monkeypatch):
    key, now, name = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), x509.Name.from_rfc4514_string("CN=x")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("hooks.example")]), critical=False)
    (pem := tmp_path / "pem").write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
        + key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    serving.load_cert_chain(pem), trusting.load_verify_locations(pem)
    monkeypatch.setattr(client, "resolve", lambda _: ["127.0.0.1"])
    with Receiver(serving) as secure:
        host = f"hooks.example:{secure.server_port}"
        assert "certificate" in post(f"https://{host}/").error
        monkeypatch.setattr(client, "_tls", lambda: trusting)
        assert "certificate" in post(f"https://other.{host}/").error
        assert post(f"https://{host}/a?b") == Outcome(200)
        assert [(each.headers["Host"], each.path) for each in secure.received] == [(host, "/a?b")]
