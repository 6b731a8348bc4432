"""One channel's strings as points at projective distances, by the adaptive method or a published one."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from functools import lru_cache

import numpy as np

from eegprint.analysis.clustering import clusters
from eegprint.analysis.clustering.embedding import Embedding
from eegprint.analysis.clustering.medoids import best_medoids, iterate_medoids
from eegprint.analysis.clustering.published import brownian_bridges, clusters_by_law, pruned_tree
from eegprint.analysis.distance.projective import ProjectiveDistance
from eegprint.core.settings import Settings

APART_FROM, POOLED_APART_FROM = 2.0, 4.0
"""In standard deviations of the distance between equal laws."""
CONFIRMING_LEVEL = 0.02


class Geometry(ABC):
    """Epochs go in as vectors, and the kernel takes them when distances are next asked for."""

    def __init__(self, directions: np.ndarray, settings: Settings) -> None:
        self.settings = settings
        self.strings: list[str] = []
        """One for each epoch."""
        self._vectors: list[np.ndarray] = []
        self._directions = directions
        self._kernels: dict[int, tuple[ProjectiveDistance, int]] = {}

    def add(self, string: str, epoch: np.ndarray) -> None:
        self.strings.append(string)
        self._vectors.append(epoch)

    def distances(self, ending: int) -> np.ndarray:
        """Between the groups of strings that share their last `ending` symbols, in sorted order."""
        kernel, loaded = self._kernels.get(ending) or (ProjectiveDistance(self._directions), 0)
        if loaded < len(self.strings):
            kernel.extend([string[-ending:] for string in self.strings[loaded:]], self._vectors[loaded:])
        self._kernels[ending] = kernel, len(self.strings)
        return self._corrected(kernel.matrix(), ending)

    def medoids(self, distances: np.ndarray, k: int) -> np.ndarray:
        k = min(k, len(distances))  # early in a run, some strings are still to come
        if self.settings.medoids == "iterate":
            return iterate_medoids(distances, k, self.settings.seed)
        return best_medoids(distances, k)

    def stability(self, k: int, ending: int) -> np.ndarray:
        vectors = np.array(self._vectors, dtype=float).T
        return clusters.stability(
            lambda chosen: self._directions[chosen] @ vectors,
            len(self._directions),
            np.unique([string[-ending:] for string in self.strings], return_inverse=True)[1],
            lambda distances: self.medoids(self._corrected(distances, ending), k),
            self.settings.seed,
        )

    @abstractmethod
    def _corrected(self, distances: np.ndarray, ending: int) -> np.ndarray: ...


class Adaptive(Geometry):
    """Random directions among learned coordinates, and each distance less its mean between equal laws."""

    def __init__(self, strings: list[str], beats: np.ndarray, sfreq: float, settings: Settings) -> None:
        self._fitted_strings, groups = np.unique(strings, return_inverse=True)
        self._embedding = Embedding(beats, groups, sfreq)
        coordinates = self._embedding.fitted
        shape = (coordinates.shape[1], settings.n_directions)
        super().__init__(np.random.default_rng(settings.seed).normal(size=shape).T, settings)
        self.strings, self._vectors = list(strings), list(coordinates)
        self._counts = Counter(strings)
        self._null_sd = clusters.null_sd(coordinates, groups, settings.n_directions)

    def add(self, string: str, epoch: np.ndarray) -> None:
        super().add(string, self._embedding(epoch))
        self._counts[string] += 1

    def fewest_clusters(self, distances: np.ndarray) -> int:
        """Two strings are apart if their distance says so, and a plain test of their means confirms it.

        The distance alone is not enough, since that of a rare string has a long tail.
        """
        if len(distances) < len(self._counts):  # pooled by their endings, so none is rare
            return clusters.fewest_clusters(distances, distances > POOLED_APART_FROM * self._null_sd)
        known = np.flatnonzero(np.isin(sorted(self._counts), self._fitted_strings))
        confirmed = np.zeros(distances.shape, bool)
        n_pairs = max(1, math.comb(len(known), 2))
        confirmed[np.ix_(known, known)] = self._embedding.p_equal < CONFIRMING_LEVEL / n_pairs
        return clusters.fewest_clusters(distances, confirmed & (distances > APART_FROM * self._null_sd))

    def _corrected(self, distances: np.ndarray, ending: int) -> np.ndarray:
        groups = np.unique([string[-ending:] for string in self._counts], return_inverse=True)[1]
        return distances - clusters.null_mean(np.bincount(groups, list(self._counts.values())).astype(int))


class Published(Geometry):
    """Brownian bridges on the filtered epochs."""

    def __init__(self, n_times: int, settings: Settings) -> None:
        super().__init__(_shared_bridges(settings.n_directions, n_times, settings.seed), settings)

    def pruned_tree(self) -> tuple[str, ...]:
        return pruned_tree(self._projections(), self.strings)

    def clusters_by_law(self) -> np.ndarray:
        return clusters_by_law(self._projections(), self.strings)

    def _projections(self) -> np.ndarray:
        return self._directions @ np.array(self._vectors, dtype=float).T

    def _corrected(self, distances: np.ndarray, ending: int) -> np.ndarray:
        return distances


_shared_bridges = lru_cache(maxsize=1)(brownian_bridges)
