"""The most profitable basket over a group of related markets.

HiGHS proposes sizes in floating point. Only the exact check in `baskets` decides.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from core.amounts import CENT, ZERO, round_down
from markets.pricing.baskets import Basket, Offer, buy
from markets.pricing.book import total_size
from markets.pricing.gaps import has_no_gap
from markets.pricing.outcomes import Contract, Scenario, payout, pays
from markets.pricing.program import Program

MIN_PROFIT_USD = CENT
# Dollars a leg to keep in hand, tried in turn when rounding takes a basket just under the edge asked for.
ROUNDING_ALLOWANCES = (0.0, 0.001, 0.02)
# Breaks ties toward the smaller basket, so that shares which earn nothing are left out.
COST_OF_CAPITAL = 1e-6


def best_basket(
    offers: Sequence[Offer], scenarios: Sequence[Scenario], min_edge: Decimal = ZERO, cash: Decimal | None = None
) -> Basket | None:
    """The basket with the highest worst-case profit whose edge meets `min_edge`, for at most `cash` before fees."""
    offers = [offer for offer in offers if offer.terms.fee and total_size(offer.asks) >= offer.terms.min_size]
    if not widest_gap({offer.contract: offer.cheapest for offer in offers}, scenarios):
        return None
    for allowance in ROUNDING_ALLOWANCES:
        sizes = _propose(offers, scenarios, min_edge, cash, allowance * len(offers))
        basket = buy(offers, sizes, lambda held: min(payout(held, scenario) for scenario in scenarios))
        if len({purchase.offer.contract.market for purchase in basket.purchases}) < 2:
            return None
        profitable = (basket.profit or ZERO) >= MIN_PROFIT_USD and (basket.edge or ZERO) >= min_edge
        if profitable and (cash is None or basket.notional <= cash):
            return basket
    return None


def widest_gap(prices: Mapping[Contract, Decimal], scenarios: Sequence[Scenario]) -> dict[Contract, Decimal]:
    """Up to one share of each contract, chosen to pay the most over these prices. Empty if nothing does."""
    if len(prices) < 2 or has_no_gap(prices, scenarios):
        return {}
    program = Program()
    shares = {contract: program.variable(-float(price) - COST_OF_CAPITAL, most=1) for contract, price in prices.items()}
    _guarantee(program, shares, scenarios)
    values = program.maximize()
    chosen = {
        contract: size for contract, column in shares.items() if values and (size := Decimal(f"{values[column]:.4f}"))
    }
    cost = sum(prices[contract] * size for contract, size in chosen.items())
    return chosen if min(payout(chosen, scenario) for scenario in scenarios) > cost else {}


def _guarantee(program: Program, sizes: Mapping[Contract, int], scenarios: Sequence[Scenario]) -> int:
    """A variable that earns a dollar for each dollar that the holdings pay in every scenario."""
    guaranteed = program.variable(1)
    for scenario in scenarios:
        program.at_most(0, {guaranteed: 1} | {size: -1 for contract, size in sizes.items() if pays(contract, scenario)})
    return guaranteed


def _propose(
    offers: Sequence[Offer], scenarios: Sequence[Scenario], min_edge: Decimal, cash: Decimal | None, allowance: float
) -> list[Decimal]:
    program, sizes, costs, prices = Program(), {}, {}, {}
    for offer in offers:
        fee, depth = offer.terms.fee, float(total_size(offer.asks))
        assert fee
        size, used = program.variable(whole=offer.terms.lots.size_step == 1), program.variable(most=1, whole=True)
        levels = []
        for price, shown in offer.asks:
            cost = float(price + fee.per_share(price))
            levels.append(taken := program.variable(-cost * (1 + COST_OF_CAPITAL), most=float(shown)))
            costs[taken], prices[taken] = cost, float(price)
        program.at_most(0, {size: 1} | dict.fromkeys(levels, -1))
        program.at_most(0, {size: -1, used: float(offer.terms.min_size)})
        program.at_most(0, {size: 1, used: -depth})
        sizes[offer.contract] = size

    guaranteed = _guarantee(program, sizes, scenarios)
    program.at_most(-allowance, {guaranteed: -1} | {taken: cost * float(1 + min_edge) for taken, cost in costs.items()})
    if cash is not None:
        program.at_most(float(cash), prices)
    if not (values := program.maximize()):
        return [ZERO] * len(offers)
    rounded = (
        round_down(Decimal(f"{values[sizes[offer.contract]]:.4f}"), offer.terms.lots.size_step) for offer in offers
    )
    return [size if size >= offer.terms.min_size else ZERO for offer, size in zip(offers, rounded, strict=True)]
