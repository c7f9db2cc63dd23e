"""The matcher's precision and recall on labelled pairs: given each pair, and when the worker must find it."""

import argparse
import json
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from benchmarks.catalogues import generated
from benchmarks.pairing import KALSHI, POLYMARKET, scratch_database, sizes_at, store
from markets.matching import compare, read_claim
from markets.matching.pairs import Pair


def score(pairs: list[tuple[Pair, str]]) -> Counter[str]:
    """Judge each pair as `predmarket match` does."""
    return _tally(
        (compare(read_claim(pair.polymarket.text), read_claim(pair.kalshi.text)).verdict, label)
        for pair, label in pairs
    )


def read_pairs(path: Path) -> list[tuple[Pair, str]]:
    lines = [line for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]
    return [(Pair.model_validate_json(line), json.loads(line)["label"]) for line in lines]


def find(pairs: list[tuple[Pair, str]], scale: float) -> Counter[str]:
    """Hide the pairs' markets in generated catalogues, and score what the worker's pass stores about those pairs."""
    texts = {
        venue: sorted(dict.fromkeys(getattr(pair, venue).text for pair, _ in pairs), key=lambda text: text.event_title)
        for venue in sizes_at(scale)
    }
    with scratch_database():
        from markets.models import Match
        from markets.relations.pairing import pair_markets

        for venue, size in sizes_at(scale).items():
            store(venue, chain(texts[venue], islice(generated(venue), max(0, size - len(texts[venue])))))
        pair_markets()
        rows = Match.objects.values_list("first__market_id", "second__market_id", "verdict")
        stored = {(int(first), int(second)): verdict for first, second, verdict in rows}
    places = (
        (texts["polymarket"].index(pair.polymarket.text), texts["kalshi"].index(pair.kalshi.text)) for pair, _ in pairs
    )
    return _tally((stored.get(place, ""), label) for place, (_, label) in zip(places, pairs, strict=True))


def _tally(verdicts_and_labels: Iterable[tuple[str, str]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for verdict, label in verdicts_and_labels:
        accepted = verdict in ("same", "inverse")
        counts.update(matches=label != "different", accepted=accepted, right=accepted and verdict == label)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="the input of `predmarket match`, with a `label` on each line")
    parser.add_argument("--scale", type=float, default=1, help=f"of {POLYMARKET:,} and {KALSHI:,} markets")
    options = parser.parse_args()
    pairs = read_pairs(options.pairs)
    for how, counts in (("given", score(pairs)), ("found", find(pairs, options.scale))):
        told = f"{counts['right']} right of {counts['accepted']} accepted; {counts['matches']} matches in {len(pairs)}"
        print(f"{how}: {told}")


if __name__ == "__main__":
    main()
