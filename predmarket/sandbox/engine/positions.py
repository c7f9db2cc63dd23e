"""What an account holds in one market."""

from dataclasses import dataclass, field
from decimal import Decimal

from predmarket.sandbox.engine.fees import ZERO
from predmarket.sandbox.engine.listings import Market


@dataclass
class Position:
    """Shares and cost, listed by outcome. Once the market has a result, `shares` are those that it paid for."""

    market: Market
    shares: list[Decimal] = field(default_factory=lambda: [ZERO, ZERO])
    cost: list[Decimal] = field(default_factory=lambda: [ZERO, ZERO])
    bought: list[Decimal] = field(default_factory=lambda: [ZERO, ZERO])
    spent: Decimal = ZERO
    received: Decimal = ZERO
    fees: Decimal = ZERO
    updated_at: float = 0
    redeemed: bool = True  # once the market has a result

    @property
    def settled(self) -> bool:
        return self.market.result is not None and self.redeemed

    @property
    def payout(self) -> Decimal:
        result = self.market.result
        return ZERO if result is None or not self.redeemed else self.shares[0] * result + self.shares[1] * (1 - result)

    @property
    def cash_flow(self) -> Decimal:
        return self.received + self.payout - self.spent - self.fees

    @property
    def exposure(self) -> Decimal:
        return ZERO if self.settled else sum(self.cost, ZERO)

    @property
    def realized(self) -> Decimal:
        return self.received + self.payout - self.spent + self.exposure

    def held(self, outcome: int) -> Decimal:
        return ZERO if self.settled else self.shares[outcome]

    def bid(self, outcome: int) -> Decimal:
        book = self.market.book.mirrored() if outcome else self.market.book
        return book.bids[0].price if book.bids else ZERO

    def buy(self, outcome: int, shares: Decimal, amount: Decimal) -> None:
        self.shares[outcome] += shares
        self.bought[outcome] += shares
        self.cost[outcome] += amount
        self.spent += amount

    def sell(self, outcome: int, shares: Decimal, amount: Decimal) -> None:
        held = self.shares[outcome]
        self.cost[outcome] *= (held - shares) / held if held > shares else ZERO
        self.shares[outcome] -= shares
        self.received += amount

    def net(self) -> None:
        """Cashes in each pair of opposite shares for a dollar."""
        if (pairs := min(self.shares)) > 0:
            self.sell(0, pairs, pairs)
            self.sell(1, pairs, ZERO)
