"""Regression on the continuous EEG, which separates responses that last beyond the next stimulus.

Each sample is the sum of the responses to all the stimuli near it. A response is a cubic spline, so onsets
need not fall on samples. Every symbol also has a coarse curve before and after the window, which takes up
what a high-pass filter spreads there, whichever filter it was, and the slow part of any longer tail.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
from scipy import linalg, sparse
from scipy.interpolate import BSpline

from eegprint.analysis.evidence.features import indicators, patterns
from eegprint.analysis.waves.band import Estimate
from eegprint.analysis.waves.linear import LinearModel

KNOTS_A_CYCLE = 2.5
"""Chosen, for the low-pass frequency. Two would be the least that can follow it."""
MARGIN, MARGIN_KNOTS = 1.5, 0.1
"""Seconds. Chosen: a high-pass at 1 Hz has died away by then, and spreads nothing finer than these knots."""
MOST_INFLATION = 25.0
"""Chosen: responses are inseparable if separating them makes the error of any shape five times as large."""
MOST_TERMS, MOST_LEVERAGE = 3000, 0.3
"""Chosen: more terms would take too long, and more leverage would leave too little noise to measure."""
FEWEST_STRETCHES, MOST_STRETCHES, SHORTEST_STRETCH = 8, 64, 4.0
"""Errors come from the differences between stretches of the recording, each of so many seconds or more."""
RIDGE = 1e-7
"""It leaves what the data settle as it is, and gives what they cannot settle a huge variance."""


@dataclass(frozen=True, eq=False)
class ContinuousEeg:
    """Samples in order of time, with or without gaps. `values` and `valid` are (samples, channels)."""

    times: np.ndarray
    values: np.ndarray
    valid: np.ndarray


@dataclass(frozen=True, eq=False)
class Separated:
    estimate: Estimate
    parts: np.ndarray
    """What each stretch adds, (stretches, channels, times). With no effect, their signs are random."""


class Overlap:
    """`onsets` and `symbols` are those of all stimuli, with or without samples. Waves span `window`."""

    def __init__(
        self,
        signal: ContinuousEeg,
        onsets: np.ndarray,
        symbols: np.ndarray,
        window: np.ndarray,
        lowpass: float,
    ) -> None:
        self._signal, self._symbols = signal, symbols
        step = float(np.median(np.diff(signal.times)))
        spacing = max(1 / (KNOTS_A_CYCLE * lowpass), 1.25 * step)
        self._splines = _Splines(signal.times, onsets, window[0] - step / 3, window[-1] + step / 3, spacing)
        start, end = self._splines.span
        spans = ((start - MARGIN, start), (end, end + MARGIN))
        loads = indicators(symbols)
        margins = [_Splines(signal.times, onsets, *span, MARGIN_KNOTS).columns(loads) for span in spans]
        self._margins = sparse.hstack(margins, "csr")
        self._margin_gram = (self._margins.T @ self._margins).toarray()
        self._to_wave = self._splines.at(window).toarray()
        if window[0] < 0:
            self._to_wave -= self._to_wave[window <= 0].mean(axis=0)
        self._seconds = len(signal.times) * step
        n_stretches = int(min(MOST_STRETCHES, self._seconds / SHORTEST_STRETCH))
        self._edges = np.linspace(0, len(signal.times), n_stretches + 1).astype(int)
        self._stretch_of = np.searchsorted(signal.times[self._edges[1:-1]], onsets)

    def separate(self, weights: Mapping[str, np.ndarray]) -> dict[str, Separated]:
        """Each sum of the responses, given a weight for each stimulus. Inseparable ones are left out.

        Stimuli of one symbol and one weight share a response, and sums that group them alike share a fit.
        """
        alike: dict[tuple[int, ...], dict[str, np.ndarray]] = {}
        for name, own in weights.items():
            numbers: dict[tuple[int, float], int] = {}
            kinds = zip(self._symbols.tolist(), own.round(12).tolist(), strict=True)
            cells = tuple(numbers.setdefault(kind, len(numbers)) for kind in kinds)
            alike.setdefault(cells, {})[name] = own
        fits = (self._fit(indicators(np.array(cells)), own) for cells, own in alike.items())
        return dict(chain.from_iterable(fits))

    def slope(self, name: str, weights: np.ndarray) -> dict[str, Separated]:
        """Like `separate`, for weights that take many values. The response is taken as linear in them."""
        cells = indicators(2 * self._symbols + (weights != 0))
        return dict(self._fit(np.column_stack([cells, weights / np.abs(weights).max()]), {name: weights}))

    def _fit(self, loads: np.ndarray, weights: Mapping[str, np.ndarray]) -> Iterator[tuple[str, Separated]]:
        """`loads` is (stimuli, curves): how much of each curve a stimulus's response holds."""
        signal, size, n_stretches = self._signal, self._splines.size, len(self._edges) - 1
        n_own = loads.shape[1] * size
        n_terms = n_own + self._margins.shape[1]
        # The fit takes up as large a share of the slow noise as its curves are of the recording's length.
        curves = loads.shape[1] * np.ptp(self._splines.span) + (self._symbols.max() + 1) * 2 * MARGIN
        leverage = curves / self._seconds
        if n_terms > MOST_TERMS or leverage > MOST_LEVERAGE or n_stretches < FEWEST_STRETCHES:
            return
        own = self._splines.columns(loads)
        cross = (own.T @ self._margins).toarray()
        gram = np.block([[(own.T @ own).toarray(), cross], [cross.T, self._margin_gram]])
        design = sparse.hstack([own, self._margins], "csr")
        pickers = {name: np.zeros((n_terms, size)) for name in weights}
        for name, picker in pickers.items():
            picker[:n_own] = np.kron((weights[name] @ loads)[:, None], np.eye(size))
        pickers = self._settled(_factor(gram), pickers, weights)[0]

        n_channels = signal.values.shape[1]
        sums = {name: np.zeros((n_channels, size)) for name in pickers}
        scatter = {name: np.zeros((n_stretches, n_channels, size)) for name in pickers}
        for channels, rows in patterns(signal.valid) if pickers else ():
            absent = design[~rows]
            factor = _factor(gram - (absent.T @ absent).toarray())
            values = np.where(rows[:, None], signal.values[:, channels], 0)
            coefficients = linalg.cho_solve(factor, design.T @ values)
            noise = (values - design @ coefficients) * rows[:, None]
            scores = np.array([noise[a:b].T @ design[a:b] for a, b in pairwise(self._edges)])
            for name, solved in self._settled(factor, pickers, weights)[1].items():
                sums[name][channels] = coefficients.T @ pickers[name]
                scatter[name][:, channels] = scores @ solved / np.sqrt(1 - leverage)
        for name in pickers:
            if separated := self._separated(sums[name], scatter[name], weights[name]):
                yield name, separated

    def _settled(
        self,
        factor: tuple[np.ndarray, bool],
        pickers: dict[str, np.ndarray],
        weights: Mapping[str, np.ndarray],
    ) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The pickers of the sums that the design settles, and each times the inverse Gram matrix."""
        solved = {}
        for name, picker in pickers.items():
            own = linalg.cho_solve(factor, picker)
            against_no_overlap = picker.T @ own @ self._splines.gram / (weights[name] @ weights[name])
            if np.linalg.eigvals(against_no_overlap).real.max() <= MOST_INFLATION:
                solved[name] = own
        return {name: pickers[name] for name in solved}, solved

    def _separated(self, sums: np.ndarray, scatter: np.ndarray, weights: np.ndarray) -> Separated | None:
        wave, scatter = sums @ self._to_wave.T, scatter @ self._to_wave.T
        n, n_channels, _ = scatter.shape
        # A rare stimulus lies in few stretches, and only those tell how noisy its response is.
        shares = np.bincount(self._stretch_of, weights**2, n) / (weights @ weights)
        in_effect = 1 / (shares @ shares)
        if in_effect < FEWEST_STRETCHES / 2:
            return None
        stand_ins = wave + n * scatter * np.sqrt(in_effect / (in_effect - 1))
        model = LinearModel(stand_ins, np.ones((n, n_channels), bool), np.ones((n, 1)))
        estimate = model.estimate(np.full(n, 1 / n))
        if estimate is None:
            return None
        estimate = replace(estimate, freedom=np.minimum(estimate.freedom, in_effect - 1))
        return Separated(estimate, (scatter + shares[:, None, None] * wave)[:, estimate.rows])


class _Splines:
    """Cubic B-splines of the time since a stimulus, at each sample that lies within their span."""

    def __init__(
        self, times: np.ndarray, onsets: np.ndarray, start: float, end: float, spacing: float
    ) -> None:
        knots = np.linspace(start, end, int((end - start) / spacing) + 1)
        self._knots = np.concatenate([[start] * 3, knots, [end] * 3])
        self.span, self.size, self._n_samples = (start, end), len(knots) + 2, len(times)
        firsts, stops = np.searchsorted(times, onsets + start), np.searchsorted(times, onsets + end)
        stimuli = np.repeat(np.arange(len(onsets)), stops - firsts)
        samples = np.concatenate([np.arange(first, stop) for first, stop in zip(firsts, stops, strict=True)])
        basis = self.at(times[samples] - onsets[stimuli])
        self.gram = (basis.T @ basis).toarray() / len(onsets)
        """That of one stimulus alone."""
        entries = basis.tocoo()
        self._values, self._splines = entries.data, entries.col
        self._samples, self._stimuli = samples[entries.row], stimuli[entries.row]

    def at(self, lags: np.ndarray) -> sparse.csr_array:
        return BSpline.design_matrix(lags.clip(*self.span), self._knots, 3)

    def columns(self, loads: np.ndarray) -> sparse.csr_array:
        """The design, (samples, curves by splines), given how much of each curve each stimulus evokes."""
        held = sparse.csr_array(loads)[self._stimuli].tocoo()
        places = (self._samples[held.row], held.col * self.size + self._splines[held.row])
        shape = (self._n_samples, loads.shape[1] * self.size)
        return sparse.csr_array((self._values[held.row] * held.data, places), shape)


def _factor(gram: np.ndarray) -> tuple[np.ndarray, bool]:
    return linalg.cho_factor(gram + RIDGE * max(gram.diagonal().max(), 1) * np.eye(len(gram)))
