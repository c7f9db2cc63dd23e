from argparse import ArgumentTypeError

import httpx
import pytest

from benchmarks.sync import generated, measure_sync, replayed
from benchmarks.venues.catalogue import SMALLEST

LOCAL = (
    "export KALSHI_API_URL=http://127.0.0.1:1/kalshi\r\nKALSHI_WS_URL=\r\nDATABASE_URL=postgres://localhost/mine\r\n"
)


def test_only_venues_are_taken_from_the_file(tmp_path):
    (tmp_path / "venues").write_text(LOCAL, encoding="utf-8-sig")
    assert replayed(str(tmp_path / "venues")) == {"KALSHI_API_URL": "http://127.0.0.1:1/kalshi"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ("KALSHI_URL=http://127.0.0.1:1", "sets none of POLYMARKET_GAMMA_URL"),
        ("# Café\n" + LOCAL, "cannot be read as UTF-8"),
        (LOCAL + "POLYMARKET_CLOB_URL=https://127.0.0.1.invalid", "POLYMARKET_CLOB_URL must be on loopback"),
    ],
)
def test_a_file_that_names_no_replay_is_refused(tmp_path, text, message):
    if text is not None:
        (tmp_path / "venues").write_text(text, encoding="latin-1")
    with pytest.raises(ArgumentTypeError, match=message):
        replayed(str(tmp_path / "venues"))


def polymarket_events(venues, **query):
    url, events = venues.settings["POLYMARKET_GAMMA_URL"] + "/events/keyset", []
    while True:
        reply = httpx.get(url, params=query | {"limit": 500}, trust_env=False).json()
        events += reply["events"]
        if "next_cursor" not in reply:
            return events
        query["after_cursor"] = reply["next_cursor"]


def test_the_generated_venues_filter_order_and_move():
    def quotes():
        events = polymarket_events(venues, version=["v1", "v2"])
        return {row["id"]: (row.get("bestBid"), row["bestAsk"]) for event in events for row in event["markets"]}

    with generated(SMALLEST) as venues:
        assert {row["version"] for event in polymarket_events(venues) for row in event["markets"]} == {"v1"}
        ranked = polymarket_events(venues, version=["v1", "v2"], order="volume24hr", ascending="false")
        volumes, ids = [event.get("volume24hr", 0) for event in ranked], [event["id"] for event in ranked[:3]]
        assert volumes == sorted(volumes, reverse=True)
        assert [event["id"] for event in polymarket_events(venues, version=["v1", "v2"], id=ids)] == sorted(ids)

        before = quotes()
        assert venues.control("POST", "move") == {"moved": 340}
        assert len(before) == 2100
        assert len(quotes().items() - before.items()) == pytest.approx(210, abs=30)


@pytest.mark.slow
def test_a_sync_of_the_generated_venues_is_measured(capsys):
    first, moved = measure_sync(SMALLEST)
    said = capsys.readouterr().out
    assert "Markets stored: 3,400 " in said
    assert "Planted opportunities found: 10 of 10" in said
    assert "Rows rewritten: 0 market rows" in said
    assert 0 < first.searchable_at <= first.usable_at <= first.seconds
    assert "CPU against msgspec.json" in said
    assert min(first.cpu_seconds, first.megabytes, moved.cpu_seconds) > 0
