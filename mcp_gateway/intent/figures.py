"""Sizes and prices as people write them."""

import re
from decimal import Decimal

from core.amounts import parse_typed_dollars, plain
from mcp_gateway.intent.readings import Question
from mcp_gateway.intent.sentence import IS, Sentence, only

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_WORTH = {word: value for value, word in enumerate(f"{_UNITS}|{_TEENS}".split("|"), 1)}
_WORTH |= {word: 10 * value for value, word in enumerate(_TENS.split("|"), 2)} | {"a": 1}

DIGITS = r"(?:\d[\d,]*(?:\.\d+)?|\.\d+)"
NUMBER = rf"(?:{DIGITS}|(?:a|{_UNITS}) hundred|(?:{_TENS})(?:[ -](?:{_UNITS}))?|{_TEENS}|{_UNITS})"
_CURRENCY = r"(?:dollars?|bucks?|usdc?|pusd)"
_EACH = r"(?: each| apiece| (?:a|per) (?:share|contract)|/share)"
_PRICE = rf"(?P<dollar>\$)?(?P<value>{NUMBER})(?P<cents> ?(?:c|¢|cents?|%))?"
_BOUNDS = {
    "buy": (r"max(?:imum)?(?: price)?|up to|at most|no more than", "less|lower|below"),
    "sell": (r"min(?:imum)?(?: price)?|at least|no less than", "more|higher|above"),
}


def number(typed: str) -> Decimal:
    if (words := re.split("[ -]", typed.lower()))[0] in _WORTH:
        return Decimal(_WORTH[words[0]] * 100 if "hundred" in words else sum(_WORTH[word] for word in words))
    try:
        return parse_typed_dollars(typed)
    except ValueError as problem:
        raise Question(f"What number is meant? It {str(problem).removeprefix(f'{typed!r} ')}: {typed}.") from None


def take_price(sentence: Sentence, side: str) -> str | None:
    """Strike out and return a price, if a word marks it as one: "under 40c" could name the outcome Under."""
    bound, better = _BOUNDS[side]
    named = rf"(?:limit(?:[ _]price)?|price|{bound})(?: of| at)?{IS}"
    marked = rf"(?:(?:(?:at|with|for) )?(?:an? )?{named}|at |@ ?){_PRICE}{_EACH}?(?: or (?:better|{better}))?"
    match = only(sentence.strike(marked) + sentence.strike(rf"(?:for )?{_PRICE}{_EACH}"), "price")
    if not match:
        return None
    value = number(match["value"])
    # "0.40c" is more often a slip for 40 cents than it is 0.4 of a cent.
    if match["cents"] and value >= 1 and not match["dollar"]:
        value /= 100
    elif match["cents"]:
        value = Decimal(0)
    if not 0 < value < 1:
        raise Question(f"What price is “{match[0]}”? Write it as 0.40 or 40c; a share costs under $1.")
    return plain(value)


def take_size(sentence: Sentence, *, bare_shares: list[str]) -> dict[str, str]:
    if sentence.has(r"(?:for|yes|no) \$0?\.\d+"):
        raise Question("Is that the price of a share, or the amount to spend? Write “at 40c” for a price.")
    sign = rf"(?:(?:amount|size_usd){IS})?(?:\$ ?|usd )(?P<value>{DIGITS})(?: {_CURRENCY})?"
    dollars = sentence.values(sign) + sentence.values(rf"size_usd{IS}(?P<value>{DIGITS})")
    dollars += sentence.values(rf"(?P<value>{NUMBER}|a(?= ))(?:\$| ?{_CURRENCY})")
    shares = sentence.values(rf"(?:size{IS})?(?P<value>{NUMBER}|a(?= share\b)) ?(?:shares?|contracts?)")
    shares += sentence.values(rf"(?:size|qty|quantity|shares(?= ?[:=])){IS}(?P<value>{DIGITS})") + bare_shares
    size = only([("size_usd", value) for value in dollars] + [("size", value) for value in shares], "size")
    if not size:
        raise Question("How much? Give dollars, as in “$5”, or shares, as in “10 shares”.")
    if not (amount := number(size[1])):
        raise Question("How much? The size must be more than 0.")
    return {size[0]: plain(amount)}
