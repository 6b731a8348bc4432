"""Tables 1 to 4 of the paper: how often each method finds order 1 in its simulated EEG."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

import eegprint
from eegprint.analysis.clustering.medoids import best_medoids
from eegprint.analysis.clustering.published import brownian_bridges
from eegprint.analysis.distance.projective import ProjectiveDistance
from eegprint.analysis.order.smc import height, smc
from eegprint.core.settings import Settings
from eegprint.core.symbols import spelled
from eegprint.core.tree import ContextTree, built_in
from eegprint.offline.study.parallel import Workers
from eegprint.offline.study.run_store import RunStore
from eegprint.pipeline import pipeline
from eegprint.stream.epoching.trials import from_arrays
from eegprint.stream.simulator.paper import SAMPLES, Generator, Reading, paper_epochs

TABLES: dict[int, tuple[str, Generator]] = {
    1: ("ternary", "average"),
    2: ("ternary", "autoregressive"),
    3: ("quaternary", "average"),
    4: ("quaternary", "autoregressive"),
}
PUBLISHED = {
    1: {300: (83, 9, 7, 1), 600: (91, 8, 1, 0), 900: (100, 0, 0, 0)},
    2: {300: (85, 12, 1, 2), 600: (93, 4, 3, 0), 900: (96, 4, 0, 0)},
    3: {300: (77, 13, 8, 2), 600: (87, 11, 0, 2), 900: (93, 7, 0, 0)},
    4: {300: (87, 11, 1, 1), 600: (93, 6, 1, 0), 900: (94, 6, 0, 0)},
}
"""For each table and N, how many of 100 runs had order 1, 2, 3 and 4."""
METHODS = {"paper": "paper method", "default": "default, k given", "default_free_k": "default, k from data"}
_ORDERS = ("1", "2", "3", "4")
_DEPTH = 3

Clusters = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Repetition:
    table: int
    length: int
    number: int
    noise: Reading
    seed: int
    directions: int

    @property
    def key(self) -> dict[str, Any]:
        return asdict(self)


def reproduce(
    store: Path,
    workers: Workers,
    *,
    runs: int = 100,
    tables: Sequence[int] = tuple(TABLES),
    lengths: Sequence[int] = (300, 600, 900),
    noises: Sequence[Reading] = ("variance",),
    directions: int = 5000,
    seed: int = 0,
) -> dict[str, Any]:
    """The JSON document of the study. Runs that `store` already holds are not repeated."""
    cells = {
        (noise, table, length): [Repetition(table, length, n, noise, seed, directions) for n in range(runs)]
        for noise, table, length in itertools.product(noises, tables, lengths)
    }
    finished = RunStore(store)
    # Cells take turns, so that the progress bar's estimate holds.
    missing = [run for turn in zip(*cells.values(), strict=True) for run in turn if not finished.get(run.key)]
    for run, outcome in workers.map(simulate, missing, "Runs"):
        finished.add(run.key, outcome)
    rows = [_cell(*cell, [finished.get(run.key) for run in members]) for cell, members in cells.items()]
    return {
        "version": eegprint.__version__,
        "simulated": True,
        "runs": runs,
        "seed": seed,
        "directions": directions,
        "resumed": runs * len(cells) - len(missing),
        "cells": rows,
        "totals": {noise: _totals([row for row in rows if row["noise"] == noise]) for noise in noises},
    }


def simulate(run: Repetition) -> dict[str, dict[str, Any]]:
    """Draws one participant, and returns each method's order and whether it found the true partition."""
    chain, generator = TABLES[run.table]
    tree, rng = built_in(chain), np.random.default_rng([run.seed, run.table, run.length, run.number])
    symbols = tree.sample(run.length, rng)
    epochs = paper_epochs(generator, tree, symbols, rng, run.noise)
    seed, k = int(rng.integers(2**32)), len(tree.contexts)
    free = _default(epochs, symbols, None, seed)
    # Given the k that it would find by itself, the default makes the same clusters.
    given = free if len(free[0]) == k else _default(epochs, symbols, k, seed)
    findings = (published_method(epochs, symbols, k, run.directions, seed), given, free)
    return {
        method: {"order": order, "exact": are_contexts(clusters, tree)}
        for method, (clusters, order) in zip(METHODS, findings, strict=True)
    }


def published_method(
    epochs: np.ndarray, symbols: np.ndarray, k: int, directions: int, seed: int
) -> tuple[Clusters, int]:
    """The clusters and order of `analyze(method="paper")`, without its costly verdict and pruning."""
    text = spelled(symbols)
    strings = [text[n : n + _DEPTH] for n in range(len(text) - _DEPTH + 1)]
    distance = ProjectiveDistance(brownian_bridges(directions, epochs.shape[1], seed))
    distance.extend(strings, epochs[_DEPTH - 1 :])
    labels = dict(zip(distance.labels, best_medoids(distance.matrix(), k), strict=True))
    clusters = tuple(tuple(string for string in labels if labels[string] == label) for label in range(k))
    return clusters, height(smc([[labels[string] for string in strings]], seed, downward=True))


def _default(
    epochs: np.ndarray, symbols: np.ndarray, k: int | None, seed: int
) -> tuple[Clusters, int | None]:
    settings, records = Settings(k=k, seed=seed), list(from_arrays(epochs, symbols, SAMPLES))
    plan = pipeline.plan_of(records, settings)
    (result,) = pipeline.run([plan, *records], settings).finish().results.values()
    return result.head.clusters, result.head.order


def are_contexts(clusters: Clusters, tree: ContextTree) -> bool:
    """Whether each cluster holds the strings of one context, and no other cluster has any of them."""
    contexts = [{tree.context_of(string) for string in cluster} for cluster in clusters]
    return bool(clusters) and sum(map(len, contexts)) == len(set().union(*contexts)) == len(clusters)


def _cell(noise: Reading, table: int, length: int, outcomes: list[dict[str, Any]]) -> dict[str, Any]:
    chain, generator = TABLES[table]
    published = {"runs": 100, "orders": dict(zip(_ORDERS, PUBLISHED[table][length], strict=True))}
    cell = {"table": table, "tree": chain, "generator": generator, "noise": noise, "n": length}
    counts = {method: _counts([outcome[method] for outcome in outcomes]) for method in METHODS}
    return cell | {"published": published} | counts


def _counts(outcomes: list[dict[str, Any]]) -> dict[str, Any]:
    orders = Counter("none" if outcome["order"] is None else str(outcome["order"]) for outcome in outcomes)
    return {
        "runs": len(outcomes),
        "orders": dict.fromkeys(_ORDERS, 0) | dict(sorted(orders.items())),
        "exact_partition": sum(outcome["exact"] for outcome in outcomes),
    }


def _totals(cells: list[dict[str, Any]]) -> dict[str, dict[str, int]]:
    totals = {}
    for column in ("published", *METHODS):
        counts = [cell[column] for cell in cells]
        totals[column] = {
            "runs": sum(count["runs"] for count in counts),
            "order_1": sum(count["orders"]["1"] for count in counts),
        }
        if column in METHODS:
            totals[column]["exact_partition"] = sum(count["exact_partition"] for count in counts)
    return totals


def as_text(document: dict[str, Any]) -> str:
    lines = [
        f"SIMULATED DATA. Runs of each order, out of 100 as published and {document['runs']} here.",
        "other: order 0, over 4, or no evidence. exact: the clusters are the contexts.",
    ]
    heads = [_ORDERS, *[(*_ORDERS, "other", "exact")] * len(METHODS)]
    for noise, totals in document["totals"].items():
        cells = [cell for cell in document["cells"] if cell["noise"] == noise]
        for table, rows in itertools.groupby(cells, lambda cell: cell["table"]):
            chain, generator = TABLES[table]
            lines += ["", f"Table {table}: {chain} chain, {generator} generator, noise read as {noise}"]
            lines += [f"{'':4}|{' published':<17}" + "".join(f"| {name:<28}" for name in METHODS.values())]
            lines += [_row("N", heads), *(_row(cell["n"], _columns(cell)) for cell in rows)]
        lines += ["", f"Order 1 in all, noise read as {noise}:"]
        for column, total in totals.items():
            lines.append(f"  {METHODS.get(column, column):<22}{total['order_1']:>6,} of {total['runs']:,}")
    return "\n".join(line.rstrip() for line in lines)


def _columns(cell: dict[str, Any]) -> list[Sequence[object]]:
    columns: list[Sequence[object]] = [list(cell["published"]["orders"].values())]
    for counts in (cell[method] for method in METHODS):
        orders = [counts["orders"][order] for order in _ORDERS]
        columns.append([*orders, counts["runs"] - sum(orders), counts["exact_partition"]])
    return columns


def _row(label: object, columns: Sequence[Sequence[object]]) -> str:
    texts = ("".join(f"{value:>{4 if n < 4 else 6}}" for n, value in enumerate(each)) for each in columns)
    return " |".join([f"{label:>3}", *texts])
