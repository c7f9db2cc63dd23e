from argparse import ArgumentTypeError

import pytest

from benchmarks.sync import replayed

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
