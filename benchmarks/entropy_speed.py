"""CTW at depth 100 against a plain version, and how the Lempel-Ziv estimators scale.

The plain version stores every node and visits 101 of them for each bin. Each measurement has a process
of its own. Times are CPU seconds after compilation, and memory is the growth of the process's peak.

    python benchmarks/entropy_speed.py [--bins 3606073]
"""

import argparse
import math
import multiprocessing
import threading
import time
from collections.abc import Callable

import numpy as np
import psutil
from numba import njit

import eegprint
from eegprint.analysis.entropy.estimators import lempel_ziv, sliding_window

DEPTH = 100


@njit(nogil=True)
def _plain(train: np.ndarray, capacity: int) -> float:
    children, counts, n_nodes = np.empty((capacity, 2), np.int32), np.empty((capacity, 2), np.int32), 1
    children[0] = counts[0] = 0
    for end in range(DEPTH, len(train)):
        node = 0
        counts[0, train[end]] += 1
        for back in range(1, DEPTH + 1):
            symbol = train[end - back]
            if not children[node, symbol]:
                if n_nodes == capacity:
                    raise MemoryError
                children[node, symbol] = n_nodes
                children[n_nodes] = counts[n_nodes] = 0
                n_nodes += 1
            node = children[node, symbol]
            counts[node, train[end]] += 1
    weighted = np.zeros(n_nodes)
    for node in range(n_nodes - 1, -1, -1):
        zeros, ones = counts[node]
        own = (
            math.lgamma(zeros + 0.5)
            + math.lgamma(ones + 0.5)
            - math.lgamma(zeros + ones + 1)
            - math.log(math.pi)
        )
        left, right = children[node]
        below = (weighted[left] if left else 0.0) + (weighted[right] if right else 0.0)
        weighted[node] = np.logaddexp(own, below) - math.log(2) if left or right else own
    return -weighted[0] / math.log(2) / (len(train) - DEPTH)


def gamma_train(bins: int) -> np.ndarray:
    spikes = np.ceil(np.random.RandomState(2).gamma(2.0, 100.0, bins // 100)).cumsum().astype(int)
    return np.isin(np.arange(bins), spikes)


SOURCES: dict[str, Callable[[int], np.ndarray]] = {
    "independent, 5 Hz": lambda bins: np.random.RandomState(1).random_sample(bins) < 0.005,
    "Gamma renewal, 5 Hz": gamma_train,
    "independent, 20 Hz": lambda bins: np.random.RandomState(1).random_sample(bins) < 0.02,
    "independent, 100 Hz": lambda bins: np.random.RandomState(1).random_sample(bins) < 0.1,
    "fair coin": lambda bins: np.random.RandomState(1).randint(2, size=bins),
    "four symbols": lambda bins: np.random.RandomState(1).randint(4, size=bins),
    "one spike": lambda bins: np.arange(bins) == bins // 2,
}
METHODS: dict[str, Callable[[np.ndarray], float | None]] = {
    # Pages of the plain version's tables that no node reaches are never touched, so they cost nothing.
    "plain": lambda train: _plain(train, len(train) + 10**6),
    "ctw": lambda train: eegprint.ctw(train, depth=DEPTH),
    "Lempel-Ziv": lambda train: lempel_ziv(train, *sliding_window(len(train)))["lz_increasing_tilde"],
}


def measure(method: str, train: np.ndarray) -> tuple[float | None, float, float]:
    """The estimate, the seconds and the megabytes."""
    METHODS[method](train[:5000])
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.001):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.thread_time()
    estimate = METHODS[method](train)
    seconds = time.thread_time() - start
    done.set()
    return estimate, seconds, (max(sizes) - sizes[0]) / 1e6


def report(method: str, source: str, bins: int) -> tuple[float | None, float, float]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        estimate, seconds, size = pool.apply(measure, (method, SOURCES[source](bins).astype(np.uint8)))
    print(f"{method:<11}{source:<21}{bins:>10,} bins{seconds:>8.3f} s{size:>6.0f} MB  {estimate:.10f} bits")
    return estimate, seconds, size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bins", type=int, default=3_606_073)
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    options, sources = parser.parse_args(), list(SOURCES)
    bins = options.bins
    if options.tiny:
        report("ctw", sources[0], 10_000)
        return
    for source in sources[:2]:
        plain, ours = report("plain", source, bins), report("ctw", source, bins)
        assert math.isclose(plain[0] or 0, ours[0] or 1, rel_tol=1e-9)
        print(f"  {plain[1] / ours[1]:.0f} times faster")
    for source in sources[2:]:
        report("ctw", source, bins)
    for part in (16, 4, 1):
        report("Lempel-Ziv", sources[0], bins // part)
    for source in ("fair coin", "one spike"):
        report("Lempel-Ziv", source, bins)


if __name__ == "__main__":
    main()
