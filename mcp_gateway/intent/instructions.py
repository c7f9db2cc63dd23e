"""Orders and cancels. Every word must belong to a known phrase: nothing is skipped, and nothing is assumed."""

import re
from contextlib import suppress
from typing import Any

from mcp_gateway.intent.figures import NUMBER, take_price, take_size
from mcp_gateway.intent.readings import Call, Question
from mcp_gateway.intent.sentence import (
    BARE_MARKET,
    FLAGS,
    IS,
    LABELLED_MARKET,
    ORDER_ID,
    PAUSE,
    STRUCK,
    VENUE,
    Sentence,
    given,
    only,
)

PLACE = "alpha_trade_place_order"
EXAMPLE = "“buy $5 of Yes in market 12345”, or “sell 10 shares of No at 40c in market 12345”"

_POLITE = r"please|pls|kindly|ok|okay|hey|hi|now|just|go ahead and|let'?s|i(?: want|'d like| would like) (?:you )?to"
_THANKS = r"please|pls|thanks|thank you|(?:right )?now|immediately|for me"
_KIND = rf"(?:(?:market|limit|{STRUCK}) )*"
_ORDER_LEAD = (
    rf"(?:(?:{_POLITE}|(?:on |in )?{STRUCK}|{PAUSE}) )*"
    rf"(?:(?:place|submit|put in|make|execute|send|create) (?:an? )?{_KIND}(?:order(?: to|:)? )?|{_KIND}(?:order: )?)"
)
_ORDER_FILLER = rf"{_THANKS}|of|on|in|for|with|as|the|an?|my|me|worth|shares|contracts|order|outcome[:=]?|side"
_VERB = r"buy|purchase|sell|bet|wager|(?:put|place|spend)(?= (?:\$\S+|\S+ (?:dollars?|bucks?)) on )"
_TIME_IN_FORCE = {
    "fok": r"fok|fill[ -]or[ -]kill",
    "ioc": r"ioc|fak|immediate[ -]or[ -]cancel|fill[ -]and[ -]kill",
    "gtc": r"gtc|good[ -](?:till?|until)[ -]cancell?ed",
}
_OPTION = "|".join([r"paper|-*dry\S*|preview|simulate|post\S*", *_TIME_IN_FORCE.values()])
# Every word of these is known, and yet each has a second meaning.
_TWO_READINGS = (
    (
        rf"no (?:live|real)|(?<!of )no (?:{_OPTION})|{LABELLED_MARKET} no (?:limit|price|max|min)\S*"
        rf"|{PAUSE} no(?: {PAUSE}| (?:{_THANKS}))*$|no (?:thanks|thank you)",
        "Is “no” the outcome, or a refusal? For the outcome, write “buy $5 of No in market 12345”.",
    ),
    (rf"{PAUSE} yes (?:please|pls)", "Is “yes” the outcome? If so, write “buy $5 of Yes in market 12345”."),
    (
        rf"(?:over|under|up|down|above|below) \$?{NUMBER}\S*",
        "Is that a condition, a bound or the outcome? Write “buy $5 of Over at 40c in market 12345”.",
    ),
    (
        rf"(?:the|in|on|for) live (?!mode|money|{PAUSE})\S+|live (?:bet|wager|market(?! (?:order|buy|sell)))",
        "Does “live” mean real money, or a market in play? For real money, end the order with “live”.",
    ),
    (r"sell me", "Are you buying or selling? Start with “buy” or “sell”."),
    (r"just (?:bet|put)", "Was that done already, or is it an order? For an order, start with “buy”."),
)
_DOUBTS = (
    (r"\?|^(?:should|shall|can|could|would|will|what|how|is|do|does|did)\b", "That is a question"),
    (r"n't\b|\b(?:dont|not|never|stop|avoid|without|except|cancel|wait|nevermind)\b", "That says what not to do"),
    (r"\b(?:if|when|once|unless|until|after|before|tomorrow|later|every|maybe|or)\b", "That depends on something"),
)


def read_order(text: str) -> Call:
    if re.search(r"(?:\.\.|,| (?:on|in|for|with|as|of|the|my))$", text, FLAGS):
        raise Question("That seems to be cut off, so nothing was done. What is the whole order?")
    try:
        return Call(PLACE, order_arguments(text))
    except Question:
        if not Sentence(text).has(LABELLED_MARKET) and (call := _by_title(text)):
            return call
        _voice_doubt(text, EXAMPLE)
        raise


def _by_title(text: str) -> Call | None:
    """Read an order that names its market by title. The caller must find a market with exactly that one."""
    quoted = re.finditer(r' (?:on|in|for) (?:the )?(?:market )?"(?P<title>[^"]+)"(?P<rest>.*)', text, FLAGS)
    trailing = re.finditer(r" (?:on|in|for) (?=(?:market )?(?P<title>.+?)[.!]?(?P<rest>)$)", text, FLAGS)
    for match in (*quoted, *trailing):
        if re.match(rf"{BARE_MARKET}(?!\S)", match["title"], FLAGS):
            continue
        with suppress(Question):
            return Call(PLACE, order_arguments(text[: match.start()] + match["rest"], titled=True), match["title"])
    return None


def _voice_doubt(text: str, example: str) -> None:
    for pattern, doubt in _DOUBTS:
        if re.search(pattern, re.sub(r"(?i)\bor (?:better|less|more)|\w+ or (?:kill|cancel)", "", text), FLAGS):
            raise Question(f"{doubt}, so nothing was done. What should be done now? Say it plainly, as in {example}.")


def order_arguments(text: str, *, titled: bool = False) -> dict[str, Any]:
    sentence = Sentence(re.sub(r'"[^"]+"', " \x02 ", text))
    for pattern, question in _TWO_READINGS:
        if sentence.has(pattern):
            raise Question(question)
    at_market = sentence.strike(r"(?:at|@) ?(?:the )?(?:current )?(?:market(?: price)?|best (?:available )?price)")
    key = only(sentence.values(rf"(?:idempotency[ _-]?)?key{IS}(?P<value>[\w:.-]*[\d_-][\w:.-]*)"), "key")
    markets, venue = sentence.values(LABELLED_MARKET), only(sentence.values(VENUE), "venue")
    options = _take_options(sentence)

    # "a $5 buy order"
    sentence.text = re.sub(r"(?i)(?<=\ba )(\$\S+) ((?:market |limit )?(?:buy|sell) order)", r"\2 \1", sentence.text)
    lead = re.match(rf"{_ORDER_LEAD}(?P<verb>{_VERB}):?(?= |$)", sentence.text, FLAGS)
    if not lead:
        raise Question(f"Is that an order to buy or sell now? If so, say it as in {EXAMPLE}.")
    side, kinds = "sell" if lead["verb"].lower() == "sell" else "buy", lead[0].lower().split()
    sentence.text = sentence.text[lead.end() :].strip()
    if sentence.has(_VERB):
        raise Question("That is more than one order. Which should be placed? Send one at a time.")

    price = take_price(sentence, side)
    # "10 YES at 40c" is how traders write shares. With no price, or as a bet, it could be dollars.
    unit = "" if price and lead["verb"].lower() in ("buy", "sell", "purchase") else " (?:shares|contracts)"
    size = take_size(sentence, bare_shares=sentence.values(rf"^(?P<value>{NUMBER})(?= (?:yes|no){unit}\b)"))
    market = only(markets + sentence.values(BARE_MARKET), "market")
    if bool(market) == titled:
        raise Question("In which market? Give its id, token id or URL, or its exact title.")

    at_market += sentence.strike("market")
    if price and (at_market or "market" in kinds):
        raise Question("That is both a market order and a limit price. Which is meant?")
    if (sentence.strike("limit") or "limit" in kinds) and not price:
        raise Question("At what limit price? Write it as “at 0.40” or “at 40c”.")

    outcome = _outcome(sentence, re.findall(r'"([^"]+)"', text))
    if titled and not outcome:
        raise Question("Which outcome?")
    named = given(market_id=market, venue=venue and venue.lower(), outcome=outcome, side=side)
    return named | size | given(price=price, idempotency_key=key) | options


def _take_options(sentence: Sentence) -> dict[str, Any]:
    money = rf"(?:mode{IS})?(?P<value>paper|live|real(?= money))(?: money| mode| trade)?:?"
    mode = only(["paper" if word.lower() == "paper" else "live" for word in sentence.values(money)], "mode")
    lasting = [name for name, words in _TIME_IN_FORCE.items() for _ in sentence.strike(words)]
    return given(
        time_in_force=only(lasting, "time in force"),
        post_only=bool(sentence.strike(r"post[ _-]only")),
        dry_run=bool(sentence.strike(r"(?:(?:--)?dry[ _-]?run|preview|simulate):?")),
        mode=mode,
    )


def _outcome(sentence: Sentence, quoted: list[str]) -> str | None:
    """Read all that is left as one outcome's name, which the caller must find among the market's."""
    left = [re.sub(r"(?i)^outcome[:=]", "", run) for run in sentence.left(_ORDER_FILLER)]
    if left == ["\x02"]:
        return quoted[0]
    words = " ".join(left)
    answers = re.findall(r"\b(?:yes|no)\b", words, FLAGS)
    if len(answers) > 1:
        raise Question("That names more than one outcome. Which is meant?")
    if quoted or len(left) > 1 or (answers and answers != left) or any(re.search(doubt, words) for doubt, _ in _DOUBTS):
        unknown = ", ".join(f"“{run}”" for run in left if run.lower() not in ("yes", "no"))
        raise Question(f"What is meant by {unknown.replace(chr(2), '…')}? Say only the order, as in {EXAMPLE}.")
    return words.capitalize() if answers else words or None


def read_cancel(text: str) -> Call:
    example = "“cancel order ord_…”, “cancel all orders in market 12345” or “cancel all orders”"
    sentence = Sentence(text)
    # "cancel order 12345" names an order, and badly.
    if sentence.has(r"orders? (?:with )?(?:id ?[:=]? ?)?#?\d+"):
        raise Question(f"Is that an order or a market? Say {example}.")
    orders, markets = sentence.values(ORDER_ID), sentence.values(LABELLED_MARKET)
    # Not "pull", which as often means to fetch.
    asked = sentence.strike(rf"^(?:(?:{_POLITE}|{PAUSE}) )*(?:cancel|kill)")
    everything = sentence.strike(r"(?:all|every)(?: of)?(?: my| the)?(?: open| resting| working| pending)?|everything")
    markets += sentence.values(BARE_MARKET)
    several = sentence.strike("orders")
    left = sentence.left(rf"{_THANKS}|my|the|order|open|resting|working|pending|in|on|for")
    if asked and not left:
        if len(orders) == 1 and not (markets or everything or several):
            return Call("alpha_trade_cancel_order", {"order_id": orders[0].lower()})
        if not orders and len(markets) == 1 and (everything or several):
            return Call("alpha_trade_cancel_all", {"market_id": markets[0]})
        if not orders and not markets and everything and not sentence.has("in|on|for(?! me)"):
            return Call("alpha_trade_cancel_all", {"all": True})
    _voice_doubt(re.sub(r"(?i)cancel", "", text).strip(), example)
    raise Question(f"Which order should be cancelled? Say {example}.")
