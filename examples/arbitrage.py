"""Buy baskets that pay more than they cost in every outcome, and sell back one that ends up unhedged.

For an agent on the desk toolset, on paper. Each scan is a paid call.

python examples/arbitrage.py [--once]
"""

import sys
import uuid
from decimal import Decimal

from client import Call, Reply, run

MIN_EDGE = "0.01"
BASKET_USD = Decimal(50)
SCAN_EVERY_SECONDS = 25


async def take(call: Call, opportunity: Reply) -> None:
    # The server prices it again on current books, and refuses it whole if the edge has gone or a cap is in the way.
    size_usd = min(Decimal(opportunity["max_size_usd"]), BASKET_USD)
    basket = await call(
        "place_paper_basket",
        opportunity_id=opportunity["id"],
        size_usd=str(size_usd),
        idempotency_key=str(uuid.uuid4()),
    )
    if "error" in basket:
        print(f"Passed on {opportunity['title']}: {basket['reason']}")
        return
    print(f"{opportunity['title']}: paid ${basket['cost_usd']}, worst case ${basket['worst_case_profit_usd']}.")
    # Legs go one by one, so one can miss. What filled is then a plain bet.
    if Decimal(basket["worst_case_profit_usd"]) < 0:
        for leg in basket["orders"]:
            if Decimal(leg["filled_size"]):
                await sell_back(call, leg)


async def sell_back(call: Call, leg: Reply) -> None:
    contract = {name: leg[name] for name in ("venue", "market_id", "outcome")}
    key = f"unwind-{leg['order_id']}"
    sale = await call("place_paper_order", **contract, side="sell", size=leg["filled_size"], idempotency_key=key)
    print(f"Sold back {sale.get('filled_size', 0)} of {leg['filled_size']} in {leg['title']}", sale["reason"] or "")


async def main(call: Call) -> None:
    while True:
        found = await call("find_mispricing", min_edge=MIN_EDGE)
        if "error" in found:
            print(found["reason"])
        for opportunity in found.get("opportunities", []):
            await take(call, opportunity)
        if "--once" in sys.argv or (await call("wait", seconds=SCAN_EVERY_SECONDS)).get("finished"):
            return


if __name__ == "__main__":
    run(main)
