import subprocess
import sys

import pytest

from predmarket.sandbox import World, describe_account, open_funded_accounts


@pytest.mark.parametrize(("venue", "options"), [("polymarket", {}), ("kalshi", {}), ("kalshi", {"key_type": "rsa"})])
def test_a_seed_repeats_the_keys(venue, options):
    first, again, other = (World().open_account(venue, seed=seed, **options).secrets for seed in (1, 1, None))
    assert first == again
    assert first["private_key"] != other["private_key"]


@pytest.mark.parametrize(
    ("venue", "options", "complaint"),
    [
        ("nyse", {}, "venue must be"),
        ("polymarket", {"signature_type": 4}, "signature_type must be"),
        ("polymarket", {"signature_type": 1, "session_key": True}, "only signature type 3"),
        ("polymarket", {"missing_allowances": ["v3"]}, "allowance must be"),
        ("kalshi", {"key_type": "dsa"}, "key_type must be"),
        ("kalshi", {"seed": "funded"}, "already a kalshi account"),
    ],
)
def test_bad_options_are_explained(world, venue, options, complaint):
    open_funded_accounts(world)
    with pytest.raises(ValueError, match=complaint):
        world.open_account(venue, **options)


def test_funded_accounts_are_described_for_copying(world):
    polymarket, kalshi = open_funded_accounts(world).values()
    assert describe_account(polymarket).startswith("A simulated Polymarket account with $10,000.00\nprivate_key: 0x")
    assert describe_account(polymarket).endswith("signature_type: 3\nsession_key: true")
    assert describe_account(kalshi).endswith("private_key:\n" + kalshi.secrets["private_key"].strip())


def test_cash_and_shares_can_change_without_a_trade(trader):
    trader.account.add_cash("-250")
    trader.account.add_shares(trader.market, 1, 8)
    trader.account.add_shares(trader.market, 1, -3)
    assert (trader.balance(), trader.account.shares(trader.market, 1)) == (750, 5)
    assert (len(trader.positions()), trader.fills()) == (1, [])


def test_clearing_the_world_forgets_accounts(world, trader):
    world.clear()
    assert trader.bid("0.30", 10).status_code == 401


def test_importing_the_sandbox_leaves_out_the_ethereum_libraries():
    script = "import sys, predmarket.sandbox; print([name for name in sys.modules if name.startswith('eth_')])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
