"""Quote both sides of some markets around the middle of the book, and requote when it moves or a quote fills.

For an agent on the desk toolset, on paper. Ctrl-C cancels its quotes.

python examples/market_maker.py MARKET_ID...
"""

import asyncio
import sys
import uuid
from decimal import Decimal

from client import Call, Reply, run

SIZE = Decimal(20)
HALF_SPREAD = Decimal("0.02")
# The most shares of one outcome that it holds. By then it has moved both quotes by HALF_SPREAD, to shed them.
MAX_POSITION = Decimal(100)
REQUOTE_EVERY_SECONDS = 5


def quotes(market: Reply, positions: list[Reply]) -> list[Reply]:
    """A bid for each outcome. Where it holds the other one, it offers that instead, which is the same quote."""
    if market["status"] != "open" or not market["yes_price"]:
        return []
    held = {row["outcome"]: Decimal(row["size"]) for row in positions if row["market_id"] == market["market_id"]}
    (yes, no), tick, wanted = market["outcomes"], Decimal(market["tick_size"]), []
    for outcome, other, fair in ((yes, no, market["yes_price"]), (no, yes, market["no_price"])):
        long = held.get(outcome, 0) - held.get(other, 0)
        bid = (Decimal(fair) - HALF_SPREAD * (1 + long / MAX_POSITION)) // tick * tick
        if long + SIZE > MAX_POSITION or not 0 < bid < 1:
            continue
        quote = (other, "sell", 1 - bid) if held.get(other, 0) >= SIZE else (outcome, "buy", bid)
        terms = {"market_id": market["market_id"], "size": str(SIZE), "post_only": True}
        wanted.append(terms | {"outcome": quote[0], "side": quote[1], "price": str(quote[2])})
    return wanted


def level(order: Reply) -> tuple[str, str, str, Decimal]:
    return order["market_id"], order["outcome"], order["side"], Decimal(order["price"])


async def requote(call: Call, market_ids: list[str]) -> None:
    account, working = await call("get_position"), await call("list_orders", status="open", mode="paper")
    if problem := account.get("reason") or working.get("reason"):
        print(problem)
        return
    wanted = []
    for market_id in market_ids:
        seen = await call("evaluate_market", market_id=market_id)
        # Without a current price, it has no quotes.
        if "error" not in seen and not seen["stale"]:
            wanted += quotes(seen["market"], account["paper"]["positions"])

    # A quote that is still right is left alone, and keeps its place in the queue.
    resting = {level(order): order["order_id"] for order in working["orders"] if order["market_id"] in market_ids}
    cancel = [order_id for at, order_id in resting.items() if at not in map(level, wanted)]
    place = [quote for quote in wanted if level(quote) not in resting]
    if cancel or place:
        done = await call("replace_orders", cancel=cancel, place=place, idempotency_key=str(uuid.uuid4()))
        for result in done.get("orders", [done]):
            print(result["reason"] if "error" in result else "Quoted {side} {outcome} at {price}.".format(**result))


async def main(call: Call) -> None:
    found = [await call("evaluate_market", market_id=name) for name in sys.argv[1:]]
    problems = [seen["reason"] for seen in found if "error" in seen]
    if problems or not 1 <= len(found) <= 10:
        print("\n".join(problems) or "Name 1 to 10 markets.")
        return
    market_ids, news = [seen["market"]["market_id"] for seen in found], await call("wait", seconds=0)
    requoting = None
    try:
        while "error" not in news and not news["finished"]:
            for row in news["activity"]:
                if row["type"] == "fill":
                    print("Filled: {side} {size} {outcome} at {price}.".format(**row))
            requoting = asyncio.create_task(requote(call, market_ids))
            await asyncio.shield(requoting)
            news = await call("wait", seconds=REQUOTE_EVERY_SECONDS, after=news["cursor"])
        print(news.get("reason", "Finished."))
    finally:
        # The server finishes a call even if its caller hangs up, so cancelling any sooner could leave new quotes.
        if requoting:
            await asyncio.wait([requoting])
        for market_id in market_ids:
            await call("cancel_order", market_id=market_id, mode="paper")


if __name__ == "__main__":
    run(main)
