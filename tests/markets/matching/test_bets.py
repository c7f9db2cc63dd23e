import tomllib
from pathlib import Path

import pytest
from msgspec import msgpack

from markets.matching import Claim, MarketText, compare, outline, read_claim, ruled_out

BETS = tomllib.loads(Path(__file__).with_name("bets.toml").read_text(encoding="utf-8"))


def claims(bet, edits=""):
    kalshi = bet["kalshi"]
    for edit in filter(None, edits.split(" & ")):
        old, new = edit.split(" => ")
        assert old in kalshi
        kalshi = kalshi.replace(old, new)
    title, rules = bet["polymarket"].split("\n")
    outcomes = tuple(bet.get("outcomes", ("Yes", "No")))
    first = read_claim(MarketText("polymarket", title, bet.get("event", ""), outcomes, rules))
    title, rules = kalshi.split("\n")
    return first, read_claim(MarketText("kalshi", title, rules=rules))


def comparisons(bet, edits=""):
    first, second = claims(bet, edits)
    return compare(first, second), compare(second, first)


@pytest.mark.parametrize("name", BETS)
def test_one_bet_in_both_venues_styles_is_matched(name):
    for result in comparisons(BETS[name]):
        assert (result.verdict, result.differences) == (BETS[name].get("verdict", "same"), [])


@pytest.mark.parametrize(("name", "edits"), [(name, edits) for name in BETS for edits in BETS[name]["look_alikes"]])
def test_its_look_alikes_are_refused(name, edits):
    for result in comparisons(BETS[name], edits):
        assert result.verdict in {"different", "unsure"}


def test_only_different_bets_are_ruled_out_early():
    pairs = [claims(bet, edits) for bet in BETS.values() for edits in ("", *bet["look_alikes"])]
    assert {compare(*pair).verdict for pair in pairs if ruled_out(*pair)} == {"different"}


def test_stored_outlines_rule_out_just_what_their_claims_do():
    pairs = [claims(bet, edits) for bet in BETS.values() for edits in ("", *bet["look_alikes"])]
    for pair in pairs:
        stored = [msgpack.decode(msgpack.encode(outline(claim)), type=Claim) for claim in pair]
        assert stored == list(map(outline, pair))
        assert ruled_out(*stored) == ruled_out(*pair)
