"""The projective distance D_M between the laws of epochs: the mean, over directions, of the scaled KS
statistic sqrt(n m / (n + m)) sup |F - G| between their projections.

This is section 3 of the paper, without the integral that it misprints inside the supremum.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike

from eegprint.analysis.distance import ranks as kernels
from eegprint.analysis.distance.paths import RESERVE, Paths, rows_needed, with_room
from eegprint.core.cores import n_cores
from eegprint.core.errors import InputError
from eegprint.core.settings import MAX_STRINGS

MAX_EPOCHS = 1_000_000
"""A path's words are numbered in 16 bits."""
_LARGEST = 1e150
"""Products of values below this cannot overflow."""
_BATCH = 128
"""Directions sorted at a time, so that a bulk load works in the cache."""
_INSERT_UP_TO = 200
"""Sorting everything afresh costs about as much as this many insertions."""
_BLOCK = 32
_GAUGE_EPOCHS = 32
_CLASH_LIMIT = 1.5e-4
"""The share of keys that may equal a new one by chance. A fitting gauge gives about 2e-5."""


class ProjectiveDistance:
    """Distances between strings, brought up to date exactly by each new epoch.

    The distance is the mean, over directions, of the scaled Kolmogorov-Smirnov statistic between the
    projections of two strings' epochs.

    Parameters
    ----------
    directions : array, shape (M, times)
        The directions to project on. Instances share the array, uncopied, if it is float64 in Fortran
        order; it must not change then.
    threads : int
        Channels are spread over so many, by default one for each core. It never changes a result.
    """

    def __init__(self, directions: ArrayLike, threads: int | None = None) -> None:
        directions = _numbers(directions, "directions")
        if directions.ndim != 2 or not directions.size:
            raise InputError(f"Give directions shaped (directions, times), not {directions.shape}.")
        self._directions = np.ascontiguousarray(directions.T)
        self._threads = threads
        self._groups: dict[str, int] = {}
        self._shape: tuple[int, ...] = ()
        self._channels: list[_Channel] = []

    @property
    def labels(self) -> list[str]:
        """The strings seen, sorted."""
        return sorted(self._groups)

    def add(self, label: str, epoch: ArrayLike) -> None:
        """Takes one epoch.

        Parameters
        ----------
        label : str
            Its string, such as "211".
        epoch : array, shape (times,) or (channels, times)
            Its samples. All epochs must have one shape.
        """
        self.extend([label], [epoch])

    def extend(self, labels: Sequence[str], epochs: ArrayLike | Sequence[ArrayLike]) -> None:
        """Takes many epochs, with the same result as adding them one by one. A refusal changes nothing.

        Parameters
        ----------
        labels : sequence of str
            The string of each epoch.
        epochs : array, shape (n, times) or (n, channels, times)
            Their samples.
        """
        epochs = _numbers(epochs, "epochs")
        if epochs.shape[:1] != (len(labels),):
            raise InputError(f"Give one epoch for each of the {len(labels)} labels.")
        if not len(labels):
            return
        self._check_shape(epochs.shape[1:])
        groups = self._number(labels)
        by_channel = epochs.reshape(len(epochs), -1, epochs.shape[-1]).swapaxes(0, 1)
        if not self._channels:
            self._shape = epochs.shape[1:]
            self._channels = [_Channel(self._directions) for _ in by_channel]
            self._threads = 1 if len(by_channel) == 1 else self._threads or n_cores()
        self._each_channel(lambda n: self._channels[n].extend(groups, by_channel[n]))

    def matrix(self) -> np.ndarray:
        """The distances between all strings so far.

        Returns
        -------
        array, shape (strings, strings) or (channels, strings, strings)
            In the order of `labels`.
        """
        if not self._channels:
            return np.zeros((0, 0))
        order = [self._groups[label] for label in self.labels]
        matrices = np.array([channel.distances for channel in self._channels]).take(order, 1).take(order, 2)
        return matrices if len(self._shape) == 2 else matrices[0]

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        n_times = len(self._directions)
        if len(shape) not in (1, 2) or shape[-1] != n_times or 0 in shape:
            raise InputError(
                f"The directions have {n_times} samples, so give epochs shaped ({n_times},) or "
                f"(channels, {n_times}), not {shape}."
            )
        if self._channels and shape != self._shape:
            raise InputError(f"Earlier epochs were shaped {self._shape}. Give the same shape, not {shape}.")

    def _number(self, labels: Sequence[str]) -> list[int]:
        """Each label's group, numbered in order of arrival."""
        if len(labels) + (self._channels[0].size if self._channels else 0) > MAX_EPOCHS:
            raise InputError(f"There are over {MAX_EPOCHS:,} epochs. Analyse the recording in parts.")
        known = dict(self._groups)
        groups = [known.setdefault(str(label), len(known)) for label in labels]
        if len(known) > MAX_STRINGS:
            raise InputError(f"There are over {MAX_STRINGS} different strings. Use a shorter history.")
        self._groups = known
        return groups

    def _each_channel(self, work: Callable[[int], None]) -> None:
        if self._threads == 1:
            for n in range(len(self._channels)):
                work(n)
        else:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(work, range(len(self._channels))))


class _Channel:
    """One channel's epochs, the paths of its pairs, and the keys that rank a new epoch among the rest.

    A key is a projection in 16 bits, since reading them all is most of an update. Where two are equal,
    the exact projection is computed again from the epoch.
    """

    def __init__(self, directions: np.ndarray) -> None:
        n_times, n_directions = directions.shape
        self.size = 0
        self.distances = np.zeros((0, 0))
        self._directions = directions
        self._epochs = np.empty((RESERVE, n_times))
        self._groups = np.empty(RESERVE, np.int64)
        self._rows = np.empty(RESERVE, np.int64)
        self._keys = np.empty((RESERVE + RESERVE // 2, n_directions), np.int16)
        self._free_rows: dict[int, list[int]] = {}
        self._rows_taken = 0
        self._gauge = np.ones((2, n_directions))
        self._gauged_at = 0
        self._paths = Paths(n_directions, self._groups[:0])

    def extend(self, groups: list[int], epochs: np.ndarray) -> None:
        old, size = self.size, self.size + len(groups)
        self._epochs = with_room(self._epochs, old, size)
        self._groups = with_room(self._groups, old, size)
        self._rows = with_room(self._rows, old, size)
        self._epochs[old:size], self._groups[old:size] = epochs, groups
        taken = self._rows_taken
        self._rows[old:size] = [self._take_row(group) for group in groups]
        self._keys = with_room(self._keys, taken, self._rows_taken)
        if (new_groups := max(groups) + 1 - len(self.distances)) > 0:
            self.distances = np.pad(self.distances, (0, new_groups))
        if len(groups) > _INSERT_UP_TO:
            self.size = size
            self._rebuild()
        while self.size < size:
            self._insert_next()

    def _take_row(self, group: int) -> int:
        """A row of keys, from a block of the group's own that is dealt out in a few unbroken streams.

        A group's keys are read in order of arrival, and the processor fetches streams well ahead.
        """
        if not self._free_rows.get(group):
            block = self._rows_taken + np.arange(_BLOCK).reshape(kernels.STREAMS, -1)
            self._free_rows[group] = block.T.ravel().tolist()
            self._rows_taken += _BLOCK
        return self._free_rows[group].pop(0)

    def _insert_next(self) -> None:
        self.size += 1
        n_directions = self._keys.shape[1]
        width = np.uint16 if self.size <= 2**16 else np.uint32
        ranks = np.zeros((2, len(self.distances), n_directions), width)
        tied, clashes = kernels.rank_newest(
            self._directions,
            self._epochs[: self.size],
            self._groups,
            self._gauge,
            self._keys,
            self._rows,
            ranks,
        )
        if tied:
            self._paths.allow_ties()
        self._paths.insert(int(self._groups[self.size - 1]), ranks, self.distances)
        gauge_is_stale = clashes > 8 + _CLASH_LIMIT * self.size * n_directions
        if self.size == _GAUGE_EPOCHS or (gauge_is_stale and self.size > 1.25 * self._gauged_at):
            self._rebuild()

    def _rebuild(self) -> None:
        """Sorts everything afresh, and fits the keys to the latest epochs."""
        n_directions = self._keys.shape[1]
        self._paths = Paths(n_directions, self._groups[: self.size])
        self._gauged_at = self.size
        for start in range(0, n_directions, _BATCH):
            batch = slice(start, start + _BATCH)
            projections = kernels.project_all(self._directions[:, batch].copy(), self._epochs[: self.size])
            self._gauge[:, batch] = gauge = _gauge(projections[-_GAUGE_EPOCHS:])
            keys = np.empty(projections.shape, np.int16)
            kernels.write_keys(projections, gauge, keys)
            self._keys[self._rows[: self.size], batch] = keys
            self._paths.write(start, projections.T.copy())
        for u, heights, scales in self._paths.heights():
            self.distances[u, :u] = self.distances[:u, u] = heights.sum(axis=1) / n_directions * scales


def _gauge(projections: np.ndarray) -> np.ndarray:
    """Each direction's median and half of its interquartile range, which is never 0."""
    low, centre, high = np.sort(projections, axis=0)[np.array([1, 2, 3]) * len(projections) // 4]
    return np.array([centre, np.maximum((high - low) / 2, np.finfo(float).tiny)])


def ks_statistics(projections: ArrayLike, groups: ArrayLike) -> np.ndarray:
    """The scaled KS statistics, shaped (M, S, S), of projections (M, n) in groups numbered 0 to S - 1.

    A group without points is at distance 0 from every other.
    """
    projections, groups = _numbers(projections, "projections"), np.asarray(groups)
    if projections.ndim != 2 or groups.shape != projections.shape[1:]:
        raise InputError("Give projections shaped (directions, epochs) and one group for each epoch.")
    if groups.size and (groups.dtype.kind not in "iub" or groups.min() < 0 or groups.max() >= MAX_STRINGS):
        raise InputError(f"Number the groups with whole numbers from 0 to at most {MAX_STRINGS - 1}.")
    paths = Paths(len(projections), groups.astype(np.int64))
    for start in range(0, len(projections), _BATCH):
        paths.write(start, projections[start : start + _BATCH].copy())
    statistics = np.zeros((len(projections), len(paths.counts), len(paths.counts)))
    for u, heights, scales in paths.heights():
        statistics[:, u, :u] = statistics[:, :u, u] = heights.T * scales
    return statistics


def memory_needed(
    n_epochs: int, n_channels: int, n_directions: int, n_strings: int = 12, n_times: int = 113
) -> int:
    """About the most bytes that the distances will hold, if no two strings have tied projections."""
    keys = 2 * (n_epochs + n_strings * _BLOCK // 2) * n_directions
    paths = 2 * rows_needed(n_epochs, n_strings) * n_directions
    channel = keys + paths + 8 * n_epochs * n_times
    # A channel is held twice while it moves to larger arrays.
    return (n_channels + 1) * channel + 8 * n_times * n_directions


def _numbers(values: ArrayLike | Sequence[ArrayLike], name: str) -> np.ndarray:
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(f"Give the {name} as a rectangular array of real numbers.") from None
    if array.size and not (array.min() > -_LARGEST and array.max() < _LARGEST):
        raise InputError(f"The {name} hold NaN, infinite or absurdly large values. Leave those {name} out.")
    return array
