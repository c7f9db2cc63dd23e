"""Requests that only read. These go by their telling words, since a wrong read costs little."""

import re
from typing import NamedTuple

from core.vocabulary import Category
from mcp_gateway.intent.figures import NUMBER, number
from mcp_gateway.intent.instructions import EXAMPLE, order_arguments
from mcp_gateway.intent.readings import Call, Question
from mcp_gateway.intent.sentence import (
    BARE_MARKET,
    FLAGS,
    LABELLED_MARKET,
    PAUSE,
    STRUCK,
    VENUE,
    VENUE_NAME,
    Sentence,
    given,
    only,
)

NEEDS_MARKET, TAKES_MARKET, TAKES_WORDS, TAKES_NOTHING = "needs", "takes", "words", "nothing"


class Topic(NamedTuple):
    tool: str
    words: str
    subject: str = TAKES_NOTHING


_X = r"(?:x|twitter)(?: api)?"
_HEALTH = r"health(?:y|check)?|status|up|down|alive|working|ok|online|ping|running"
# The first that matches wins.
TOPICS = (
    Topic("alpha_x_rate_status", rf"{_X}(?: \S+)? (?:rate|limits?|quota)|(?:rate|quota).* {_X}"),
    Topic("alpha_x_health", rf"{_X} (?:{_HEALTH}|usage|configured)|(?:health|status|usage) of (?:the )?{_X}"),
    Topic("alpha_rewards_earnings", r"earnings|earned|(?:my|i).* rewards?(?! markets)"),
    Topic("alpha_rewards_markets", r"reward(?:s|ed)? markets|markets(?: \S+){0,3} rewards?"),
    Topic("alpha_rewards_market", r"(?:liquidity )?rewards?(?: terms| config| rate)?", NEEDS_MARKET),
    Topic(
        "alpha_read_fills",
        r"fills|(?:trade|order|fill) history|trades|executions|(?:filled|executed) orders|orders? (?:get )?fill(?:ed)?"
        r"|what (?:did|have) i (?:buy|sell|bought|sold)",
    ),
    Topic("alpha_read_orderbook", r"order ?books?|book|depth|bids?(?: and asks?)?|asks|bid/ask|spread", NEEDS_MARKET),
    Topic("alpha_read_open_orders", r"(?:(?:buy|sell) )?orders|(?:open|resting|pending) order", TAKES_MARKET),
    Topic("alpha_data_balances", r"allowances?|approvals?|wallet|pusd|usdc(?:\.e)?|collateral"),
    Topic(
        "alpha_read_positions",
        r"positions?|portfolio|holdings?|balances?|cash|equity|pnl|p&l|exposure|my (?:limits|profit|account)"
        r"|i (?:own|hold)|much money",
        TAKES_MARKET,
    ),
    Topic("alpha_read_price_history", r"(?:prices? )?(?:history|chart)|(?:historical|past) prices", NEEDS_MARKET),
    Topic("alpha_read_resolution", r"resolution|resolved?|settled|settlement|who won|payouts?|rules", NEEDS_MARKET),
    Topic("alpha_data_fees", r"(?:taker |maker )?fees?(?: rates?| param\w*| schedule)?", NEEDS_MARKET),
    Topic("alpha_data_tick_size", r"tick(?:[ _]sizes?|s)?|min(?:imum)? (?:order )?size|increment", NEEDS_MARKET),
    Topic("alpha_data_token", r"token[ _]?ids|tokens|token look-?up|which (?:market|outcome)|token id$", NEEDS_MARKET),
    Topic("alpha_data_server_time", r"(?:server|venue|exchange|clob|current|the) (?:time|clock)|time is it|^time$"),
    Topic("alpha_read_health", rf"(?:venues?|kalshi|data) (?:{_HEALTH}|fresh(?:ness)?)|(?:the |of )venues|^venues$"),
    Topic("alpha_read_markets", r"markets|search|find|trending", TAKES_WORDS),
    Topic("alpha_read_market", r"price|odds|quote|details?|info|probability|chances?|midpoint", NEEDS_MARKET),
    Topic("alpha_read_market", r"^when(?= .* (?:close|end|expire)$)", NEEDS_MARKET),
)
_FILLER = (
    r"please|pls|thanks|hey|can|could|you|i|me|my|show|get|give|list|check|see|view|display|fetch|tell|look|up|what'?s?"
    r"|which|how|much|is|are|was|has|have|had|do|does|did|be|been|it|there|the|an?|any|all|some|of|for|on|in|about|with"
    r"|over|to|at|current(?:ly)?|latest|recent|open|resting|pending|working|active|top|most|popular|best|right|now|yet"
    r"|markets?|related|search|find|status|full|paper|live|available|pull"
)
# What follows is the subject, even where it has telling words or filler: "executive orders", "the US Open".
_SUBJECT_NEXT = (
    rf"^(?:(?:{_FILLER}|trending|{NUMBER}|{STRUCK}) )*markets (?:about|on|regarding|related to)"
    r"|^(?:please )?search(?: for)?(?!.* markets?\b)"
)
_SPANS = {"m": "m", "min": "m", "minute": "m", "h": "h", "hr": "h", "hour": "h", "d": "d", "day": "d", "w": "w"}
_SPAN = rf"(?:(?:last|past) )?(?:(?P<count>{NUMBER}) ?|(?<=st ))(?P<unit>minute|min|hour|hr|day|week|month|[mhdw])s?"
_UNCLEAR = (
    "What would you like? Ask for markets, a market's price, book, history, fees or rewards, your positions, orders "
    f"or fills, or health; or give an order, as in {EXAMPLE}."
)


def read_query(text: str) -> Call:
    if re.match(r"(?:please )?(?:don'?t|do not|never|stop)\b", text, FLAGS):
        raise Question(f"That says what not to do, so nothing was done. {_UNCLEAR}")
    if re.search(r"\b(?:close|exit|flatten|unwind|reduce|increase|double|hedge)\b.* position", text, FLAGS):
        raise Question(f"What exactly should be traded? Say it as in {EXAMPLE}.")
    sentence = Sentence(re.sub(r'"|\?+(?= |$)', "", text))
    by_token = sentence.has(r"(?:token|asset)\S*(?: id)? \d+")
    market = only(sentence.values(LABELLED_MARKET), "market")
    venue = only(sentence.values(VENUE), "venue")
    sentence.text = sentence.text.removesuffix(f" {PAUSE}")
    if sentence.has(r"(?:cancell?ed|rejected|expired) orders"):
        raise Question("Only open orders and fills can be listed here. Which would you like?")
    if not market and sentence.has(rf"^(?:please )?search|{_SUBJECT_NEXT}") and not sentence.has("my"):
        return _search(sentence, venue)
    topic = next((topic for topic in TOPICS if sentence.has(topic.words)), None)
    if topic and topic.subject == TAKES_WORDS and not market:
        return _search(sentence, venue)
    market = market or only(sentence.values(BARE_MARKET), "market")
    if not topic or topic.subject == TAKES_WORDS:
        return _without_a_topic(sentence, market, by_token)
    if topic.subject == TAKES_NOTHING:
        return Call(topic.tool, _extras(topic.tool, sentence, market))
    sentence.strike(topic.words)
    arguments = given(market_id=market) | _extras(topic.tool, sentence, market)
    title = "" if market else " ".join(sentence.left(_FILLER))
    if topic.subject == NEEDS_MARKET and not market and not title:
        if topic.tool == "alpha_rewards_market":
            return Call("alpha_rewards_markets")
        raise Question("For which market? Give its id, token id or URL, or words from its title.")
    return Call(topic.tool, arguments, title if topic.subject == NEEDS_MARKET else "")


def _without_a_topic(sentence: Sentence, market: str | None, by_token: bool) -> Call:
    if market and not sentence.left(rf"{_FILLER}|lookup|describe|evaluate|read"):
        return Call("alpha_data_token" if by_token else "alpha_read_market", {"market_id": market})
    about = r"you|we|everything|system|server|service|api|connection|polymarket|poly|run|still"
    if not market and sentence.strike(_HEALTH) and not sentence.left(f"{_FILLER}|{about}"):
        return Call("poly_health")
    raise Question(_UNCLEAR)


def _search(sentence: Sentence, venue: str | None) -> Call:
    limit = only(sentence.values(rf"(?:top|first|show|list|me) (?P<value>(?=\d\d?\b|[a-z]){NUMBER})"), "limit")
    venue = venue or only(sentence.values(VENUE_NAME), "venue")
    filler = "the|an?|for|please|pls|thanks|(?:that )?are (?:open|there)" if sentence.strike(_SUBJECT_NEXT) else _FILLER
    query = " ".join(sentence.left(f"{filler}|trending"))
    wanted = {"category": query.lower()} if query.lower() in Category else {"query": query}
    return Call("alpha_read_markets", given(**wanted, venue=venue and venue.lower(), limit=limit and _whole(limit)))


def _whole(typed: str) -> int:
    return int(number(typed))


def _extras(tool: str, sentence: Sentence, market: str | None) -> dict[str, str | int]:
    if tool == "alpha_read_fills":
        return given(market_id=market)
    if tool == "alpha_rewards_earnings":
        day = only(sentence.values(r"(?P<value>\d{4}-\d\d-\d\d|today|yesterday)(?:'s)?"), "day")
        return given(date=day and day.lower())
    if tool == "alpha_read_orderbook":
        depth = only(sentence.values(r"(?:top )?(?P<value>\d{1,3})(?: levels?)?") if market else [], "depth")
        outcome = only(sentence.values(r"(?P<value>yes|no)(?: side)?"), "outcome")
        return given(outcome=outcome and outcome.capitalize(), depth=depth and _whole(depth))
    if tool == "alpha_read_price_history":
        if span := only(sentence.strike(_SPAN), "period"):
            count, unit = _whole(span["count"] or "1"), span["unit"].lower()
            return {"interval": f"{count * 30}d" if unit == "month" else f"{count}{_SPANS.get(unit, 'w')}"}
        # This read has a price, so it is not made for a period that was not asked for.
        if market and (left := sentence.left(_FILLER)):
            raise Question(f"What period is “{' '.join(left)}”? Say it as in “last 6 hours” or “last 7 days”.")
    return {}


def read_readiness(text: str) -> Call | None:
    """Read “Would a buy of … score?”, whose order is only to be judged."""
    asks = r"(?:would|will|does|check|is)(?: if| whether)?(?: my| this)?|(?:check )?(?:rewards? )?readiness(?: for|:)?"
    earns = r"(?:would )?(?:scores?|qualif(?:y|ies)|earns?|(?:be |is )?eligible)(?: for)?(?: liquidity)?(?: rewards)?"
    match = re.fullmatch(rf"(?:{asks})(?: an?)? (?P<order>.+?)(?: {earns})?[?.]?", text, FLAGS)
    if not match or not re.search(r"(?i)\b(?:readiness|scores?|rewards?|qualif\w+)\b", text):
        return None
    order = order_arguments(match["order"])
    if "price" not in order or "size" not in order:
        raise Question("Only resting orders earn rewards. At what price, and for how many shares?")
    wanted = ("market_id", "outcome", "side", "size", "price")
    return Call("alpha_rewards_readiness", {name: order[name] for name in wanted if name in order})
