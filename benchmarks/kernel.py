"""The distance kernel against NumPy, as a run grows, and against this machine's memory bandwidth.

    python benchmarks/kernel.py [--epochs 9000] [--directions 5000] [--channels 1]

Pin it to one core (`taskset -c 0` on Linux) for the one-core figures. Times are wall times, so use a
quiet machine.
"""

import argparse
import itertools
import time
from collections.abc import Callable

import numpy as np
import psutil

from eegprint.analysis.clustering.published import brownian_bridges
from eegprint.analysis.distance.projective import ProjectiveDistance, memory_needed
from eegprint.core.tree import built_in

SAMPLES, TIMED, USUAL = 113, 60, 900


def numpy_matrix(projections: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The baseline: sort each direction, and compare every pair's cumulative shares. No ties."""
    in_order, sizes = groups[projections.argsort(axis=1)], np.bincount(groups).tolist()
    shares = [(in_order == group).cumsum(axis=1, dtype=np.float32) / n for group, n in enumerate(sizes)]
    matrix = np.zeros((len(sizes), len(sizes)))
    for (u, n), (v, m) in itertools.combinations(enumerate(sizes), 2):
        matrix[u, v] = np.abs(shares[u] - shares[v]).max(axis=1).mean() * np.sqrt(n * m / (n + m))
    return matrix + matrix.T


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def bytes_moved(groups: np.ndarray, n_directions: int) -> float:
    """By an average update of one channel: directions and keys are read; its paths are read and written."""
    sizes = np.bincount(groups)
    path_bits = np.mean((len(sizes) - 2) * sizes[groups] + len(groups))
    return n_directions * (8 * SAMPLES + 2 * len(groups) + 2 * path_bits / 8)


def bandwidth(n_bytes: float) -> float:
    """Bytes a second at which one core reads an array of this size again and again."""
    block = np.ones(int(n_bytes) // 4, np.int32)
    return block.nbytes / seconds(block.max, 15)


def measure(n_epochs: int, n_channels: int, bridges: np.ndarray) -> str:
    text = "".join(map(str, built_in("ternary").sample(n_epochs + 2)))
    strings = [text[n : n + 3] for n in range(n_epochs)]
    groups = np.unique(strings, return_inverse=True)[1].astype(np.int8)
    epochs = np.random.default_rng(0).normal(size=(n_epochs, n_channels, SAMPLES))
    before = psutil.Process().memory_info().rss
    distance = ProjectiveDistance(bridges)
    last = n_epochs - TIMED - 1
    load = seconds(lambda: distance.extend(strings[:last], epochs[:last]))
    load += seconds(lambda: distance.add(strings[last], epochs[last]))  # the first one builds the index
    start = time.perf_counter()
    for string, epoch in zip(strings[-TIMED:], epochs[-TIMED:], strict=True):
        distance.add(string, epoch)
        matrix = distance.matrix()[-1]
    update = (time.perf_counter() - start) / TIMED
    held = psutil.Process().memory_info().rss - before
    moved = n_channels * bytes_moved(groups, len(bridges))
    line = (
        f"{n_epochs:>6} {update * 1e3:>10.3f} {load:>7.2f} {held / 1e6:>8.0f}"
        f" {memory_needed(n_epochs, n_channels, len(bridges)) / 1e6:>12.0f} {moved / 1e6:>9.1f}"
        f" {moved / update / 1e9:>6.1f} {bandwidth(moved) / 1e9:>11.1f}"
    )
    if n_epochs <= USUAL:
        projections = bridges @ epochs[:, -1].T
        np.testing.assert_allclose(matrix, numpy_matrix(projections, groups), atol=1e-5)
        baseline = n_channels * seconds(lambda: numpy_matrix(projections, groups), 3)
        line += f" {baseline:>8.2f} {baseline / update:>6.0f}"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=9000)
    parser.add_argument("--directions", type=int, default=5000)
    parser.add_argument("--channels", type=int, default=1)
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    if options.tiny:
        options.epochs, options.directions = 300, 16
    bridges = brownian_bridges(options.directions, SAMPLES, 0)
    measure(300, 1, bridges[:8])  # compiles the kernels
    print("epochs  update ms  load s  held MB  estimate MB  moved MB   GB/s  limit GB/s  NumPy s  ratio")
    for n_epochs in sorted({min(n, options.epochs) for n in (300, USUAL, 3000, options.epochs)}):
        print(measure(n_epochs, options.channels, bridges), flush=True)


if __name__ == "__main__":
    main()
