"""Trading's tables."""

from trading.models.halts import DeploymentHalt, Halt, HaltKind, SharedLoss
from trading.models.live import Baseline, Grant, Receivable, Submission, Withdrawal, WithdrawalState
from trading.models.money import TWIN, Account, Cluster, Entered, EquityPoint, LedgerEntry, Position, Settlement
from trading.models.orders import Basket, Fill, Order
from trading.models.paper import Print, Resting, Taken, Tape

__all__ = [
    "TWIN",
    "Account",
    "Baseline",
    "Basket",
    "Cluster",
    "DeploymentHalt",
    "Entered",
    "EquityPoint",
    "Fill",
    "Grant",
    "Halt",
    "HaltKind",
    "LedgerEntry",
    "Order",
    "Position",
    "Print",
    "Receivable",
    "Resting",
    "Settlement",
    "SharedLoss",
    "Submission",
    "Taken",
    "Tape",
    "Withdrawal",
    "WithdrawalState",
]
