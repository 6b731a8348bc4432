"""An ideal observer that counts what it hears and slowly forgets (Meyniel, Maheu and Dehaene, 2016)."""

import math
from typing import Literal

import numpy as np

Statistic = Literal["items", "alternations", "transitions"]


class LeakyObserver:
    """Counts symbols, repeats against changes, or the symbols that follow each symbol.

    Its counts shrink by a factor of e in `memory` stimuli.
    """

    def __init__(self, n_symbols: int, memory: float, statistic: Statistic = "transitions") -> None:
        self._n_symbols, self._statistic = n_symbols, statistic
        self._kept = math.exp(-1 / memory)
        shapes = {"items": (1, n_symbols), "alternations": (1, 2), "transitions": (n_symbols, n_symbols)}
        self._counts = np.zeros(shapes[statistic])

    def hear(self, symbol: int, previous: int | None) -> float:
        """Counts this symbol, and returns its surprise in bits. `previous` is None after a break."""
        if previous is None and self._statistic != "items":
            return math.log2(self._n_symbols)
        row = self._counts[previous if self._statistic == "transitions" else 0]
        column = int(symbol != previous) if self._statistic == "alternations" else symbol
        chance = (row[column] + 1) / (row.sum() + len(row))
        if self._statistic == "alternations" and symbol != previous:
            chance /= self._n_symbols - 1
        row[column] += 1
        self._counts *= self._kept
        return -math.log2(chance)
