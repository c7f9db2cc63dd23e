"""JWTs from an outside issuer, whose keys are served on loopback."""

import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from accounts.actors import COMMAND_LINE
from accounts.auth.keys import revoke_key
from accounts.oauth import issuer
from accounts.oauth.issuer import link_subject
from core.errors import Refusal
from core.text import redacted
from tests.helpers import Api, Bot
from tests.system.deployment import over_mcp

ISSUER, AUDIENCE = "https://id.example.com/", "predmarket"
KEYS = {"RS256": rsa.generate_private_key(65537, 2048), "ES256": ec.generate_private_key(ec.SECP256R1())}


def publish(services, algorithm):
    public = jwt.get_algorithm_by_name(algorithm).to_jwk(KEYS[algorithm].public_key(), as_dict=True)
    services.public_keys.append(public | {"kid": algorithm})


def signed(algorithm="RS256", key=None, kid=None, **changes):
    claims = {"iss": ISSUER, "aud": [AUDIENCE, "another"], "sub": "svc|scout", "exp": time.time() + 60} | changes
    claims = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(claims, key or KEYS.get(algorithm), algorithm, {"kid": kid or algorithm})


def status(token):
    return Api(token).post("tools/get_position").status_code


@pytest.fixture
def link(services, config, bot):
    config.auth_jwks_uri, config.auth_issuer, config.auth_audience = f"{services.url}/jwks", ISSUER, AUDIENCE
    issuer._keys_at.cache_clear()
    publish(services, "RS256")
    return link_subject(bot.agent, " svc|scout ", actor=COMMAND_LINE)


def test_a_token_acts_as_its_subjects_agent_until_revoked(live, link, other_tenant):
    assert over_mcp({"mcp_url": f"{live}/t/acme/mcp", "key": signed()}, "get_position")["paper"]["cash_usd"] == "10000"
    assert Api(signed(scope="live admin")).get("agents").status_code == 403
    rival = Bot(other_tenant, cash=7).agent
    with pytest.raises(Refusal, match="linked already"):
        link_subject(rival, "svc|scout", actor=COMMAND_LINE)
    revoke_key(link, actor=COMMAND_LINE)
    assert status(signed()) == 401
    link_subject(rival, "svc|scout", actor=COMMAND_LINE)
    assert Api(signed()).post("tools/get_position").json()["paper"]["cash_usd"] == "7"


def test_a_bad_token_is_refused_and_told_why(link, services):
    publish(services, "ES256")
    header, claims, _ = signed().split(".")
    for token, why in (
        (signed(aud="another"), "Audience"),
        (signed(aud=None), "aud"),
        (signed(iss=ISSUER.rstrip("/")), "issuer"),
        (signed(exp=time.time() - 10), "expired"),
        (signed(exp=None), "exp"),
        (signed(nbf=time.time() + 600), "not yet valid"),
        (signed("none", kid="RS256"), "not signed"),
        (signed("HS256", "s" * 32, kid="RS256"), "not signed"),
        (f"{header}.{claims}.", "Signature"),
        (signed("ES256", ec.generate_private_key(ec.SECP256R1())), "Signature"),
        (signed("ES256", kid="RS256"), "alg"),
        (signed(kid="unknown"), "no key"),
        (signed(sub="svc|other"), "not linked"),
        (signed(sub="\0"), "not linked"),
        ("a.b.c", "refused"),
    ):
        response = Api(token).post("tools/get_position")
        assert (response.status_code, why in response.json()["reason"]) == (401, True), response.json()
    assert (status(signed("ES256")), redacted(signed())) == (200, "eyJ[redacted]")


def test_an_issuers_outage_is_no_verdict_and_a_new_key_is_picked_up(link, services, bot):
    services.faults = [500]
    assert (status(signed()), status(bot.secret), status(signed())) == (503, 200, 200)
    publish(services, "ES256")
    issuer._keys_at(f"{services.url}/jwks").cooldown_duration = 0
    assert status(signed("ES256")) == 200


def test_a_link_means_nothing_under_another_issuer(link, config):
    config.auth_issuer = "https://new.example.com/"
    assert status(signed(iss=config.auth_issuer)) == 401
