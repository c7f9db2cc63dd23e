"""A small linear program. HiGHS's own modelling layer takes longer to build one than to solve it."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import accumulate

from cachetools import LRUCache

OPTIONS = {"output_flag": False, "threads": 1, "time_limit": 2.0, "mip_rel_gap": 1e-6}

_solver_lock = threading.Lock()
_solved = LRUCache[bytes, Sequence[float]](256)


@dataclass
class Program:
    gains: list[float] = field(default_factory=list)
    ceilings: list[float] = field(default_factory=list)
    whole: list[bool] = field(default_factory=list)
    rows: list[tuple[float, Mapping[int, float]]] = field(default_factory=list)

    def variable(self, gain: float = 0, *, most: float = math.inf, whole: bool = False) -> int:
        """A quantity of zero or more, each unit of which adds `gain` to the objective."""
        self.gains.append(gain)
        self.ceilings.append(most)
        self.whole.append(whole)
        return len(self.gains) - 1

    def at_most(self, bound: float, weights: Mapping[int, float]) -> None:
        self.rows.append((bound, weights))

    def maximize(self) -> Sequence[float]:
        """Each variable's value, or nothing if no solution was found."""
        # An opportunity is confirmed again and again, mostly on the same books.
        key = blake2b(repr(self).encode()).digest()
        with _solver_lock:
            if not _solved.get(key):
                _solved[key] = self._solve()
            return _solved[key]

    def _solve(self) -> Sequence[float]:
        import highspy  # With NumPy it takes a while to load, and most processes never need it.

        model, kinds = highspy.HighsLp(), highspy.HighsVarType
        model.sense_ = highspy.ObjSense.kMaximize
        model.num_col_, model.num_row_ = len(self.gains), len(self.rows)
        model.col_cost_, model.col_lower_, model.col_upper_ = self.gains, [0.0] * len(self.gains), self.ceilings
        model.row_lower_, model.row_upper_ = [-math.inf] * len(self.rows), [bound for bound, _ in self.rows]
        if any(self.whole):
            model.integrality_ = [kinds.kInteger if whole else kinds.kContinuous for whole in self.whole]
        matrix = model.a_matrix_
        matrix.format_ = highspy.MatrixFormat.kRowwise
        matrix.start_ = list(accumulate((len(weights) for _, weights in self.rows), initial=0))
        matrix.index_ = [column for _, weights in self.rows for column in weights]
        matrix.value_ = [weight for _, weights in self.rows for weight in weights.values()]

        solver = highspy.Highs()  # type: ignore[no-untyped-call]
        for option, value in OPTIONS.items():
            solver.setOptionValue(option, value)
        solver.passModel(model)
        solver.run()
        solution = solver.getSolution()
        return tuple(solution.col_value) if solution.value_valid else ()
