"""What `entropy` finds, as objects, as a JSON document and as text."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eegprint.analysis.entropy import structure
from eegprint.analysis.entropy.estimators import shannon
from eegprint.analysis.entropy.mixture import GammaMixture
from eegprint.analysis.entropy.weighting import TreeFit
from eegprint.core.results import Result

MOST_PRINTED_LEAVES = 30


@dataclass(frozen=True, eq=False)
class Firing:
    """What is known of a sequence because it is a spike train. Intervals and lags are in bins."""

    bin_seconds: float
    spikes: int
    occupied: int
    intervals: np.ndarray
    autocorrelogram: np.ndarray
    fano_factor: float | None
    memory_drop: float
    independent_drop: float

    @property
    def merged_share(self) -> float:
        return 1 - self.occupied / self.spikes


@dataclass(frozen=True, eq=False)
class SequenceResult:
    length: int
    alphabet: tuple[str, ...]
    fit: TreeFit
    bits_per_symbol: dict[str, float | None]
    """By estimator. None means too few data."""
    word: int
    window: int
    matches: int
    mixture: GammaMixture | None = None
    renewal_test: dict[str, Any] | None = None
    firing: Firing | None = None
    analysis: Result | None = None
    """For a recording's stimuli, the analysis of its EEG."""

    @property
    def map_tree(self) -> dict[str, int]:
        """Each leaf, oldest symbol first, and how often it occurs. Longer names are parted by spaces."""
        joint = "" if max(map(len, self.alphabet)) == 1 else " "
        return {
            joint.join(self.alphabet[code] for code in leaf): self.fit.seen_leaves.get(bytes(leaf), 0)
            for leaf in self.fit.leaves
        }

    def to_dict(self) -> dict[str, Any]:
        fit, tree = self.fit, self.map_tree
        document: dict[str, Any] = {
            "length": self.length,
            "alphabet": list(self.alphabet),
            "depth": fit.depth,
            "bits_per_symbol": dict(self.bits_per_symbol),
            "map_tree": list(tree),
            "map_counts": list(tree.values()),
            "map_depth": max(map(len, fit.leaves), default=0),
            "posterior": fit.posterior,
            "log2_prior": fit.log_prior,
            "log2_weighted": fit.log_weighted,
            "log2_maximal": fit.log_maximal,
            "word": self.word,
            "window": self.window,
            "matches": self.matches,
        }
        if "renewal" in self.bits_per_symbol:
            document["renewal_test"] = self.renewal_test
            document["gamma_mixture"] = self.mixture and {
                "weights": self.mixture.weights.tolist(),
                "shapes": self.mixture.shapes.tolist(),
                "scales_in_bins": self.mixture.scales.tolist(),
            }
        if firing := self.firing:
            shares = structure.interval_suffix_shares(fit)
            document |= {
                "spikes": firing.spikes,
                "merged_spikes": firing.spikes - firing.occupied,
                "bin_ms": 1000 * firing.bin_seconds,
                "rate_hz": firing.spikes / self.length / firing.bin_seconds,
                "independent_bits_per_symbol": shannon(
                    np.array([firing.occupied, self.length - firing.occupied])
                ),
                "fano_factor": firing.fano_factor,
                "memory_drop_percent": firing.memory_drop,
                "independent_drop_percent": firing.independent_drop,
                "interval_suffixes": shares and {"share_of_leaves": shares[0], "share_of_uses": shares[1]},
            }
        if analysis := self.analysis:
            document["simulated"] = analysis.simulated
            document["true_bits_per_symbol"] = analysis.tree and analysis.tree.entropy_rate()
            document["clusters"] = {
                name: {"bits_per_symbol": one.bits_per_symbol, "map_order": one.map_order, "order": one.order}
                for name, one in analysis.channels.items()
            }
        return document


@dataclass(frozen=True, eq=False)
class Entropies:
    sequences: dict[str, SequenceResult]
    span: tuple[float, float] | None = None
    """For spike times, the seconds at which the bins start and stop."""
    bias: dict[str, Any] = field(default_factory=dict)
    simulated: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def drop_against_fano(self) -> dict[str, float] | None:
        known = [
            one.firing for one in self.sequences.values() if one.firing and one.firing.fano_factor is not None
        ]
        return structure.positive_correlation(
            [firing.memory_drop for firing in known], [firing.fano_factor or 0 for firing in known]
        )

    def to_dict(self) -> dict[str, Any]:
        """One sequence's document, or one for each under "sequences"."""
        each = {name: one.to_dict() for name, one in self.sequences.items()}
        document: dict[str, Any] = next(iter(each.values())) if len(each) == 1 else {"sequences": each}
        if self.span:
            document["start"], document["stop"] = self.span
            if len(each) > 1:
                document["drop_against_fano"] = self.drop_against_fano
        return document | ({"bias": self.bias} if self.bias else {}) | {"warnings": list(self.warnings)}

    def __str__(self) -> str:
        each = {name: one.to_dict() for name, one in self.sequences.items()}
        if self.span and len(each) > 1:
            parts = [_table(each, self.drop_against_fano)]
        else:
            parts = [_description(name, one) for name, one in each.items()]
        parts += [_bias_table(name, study) for name, study in self.bias.items()]
        return "\n".join(["\n\n".join(parts), *(f"Note: {warning}" for warning in self.warnings)])


def _number(value: float | None, form: str) -> str:
    return "too few" if value is None else format(value, form)


def _description(name: str, one: dict[str, Any]) -> str:
    if "spikes" in one:
        size = "{spikes:,} spikes at {rate_hz:.3g} Hz, {length:,} bins of {bin_ms:g} ms".format(**one)
    else:
        size = f"{one['length']:,} symbols, {len(one['alphabet'])} different"
    label = "SIMULATED DATA. " if one.get("simulated") else ""
    lines = [f"{label}{name}: {size}. Bits per {'bin' if 'spikes' in one else 'symbol'}:"]
    lines += [
        f"  {estimator:<20} {_number(rate, '.6f')}" for estimator, rate in one["bits_per_symbol"].items()
    ]
    if one.get("true_bits_per_symbol") is not None:
        lines.append(f"  {'true rate':<20} {one['true_bits_per_symbol']:.6f}")
    tree = ", ".join(one["map_tree"]) or "the root alone"
    if len(one["map_tree"]) > MOST_PRINTED_LEAVES:
        tree = f"{len(one['map_tree'])} leaves, the longest of {one['map_depth']} symbols"
    lines.append(f"MAP tree up to depth {one['depth']}, with posterior {one['posterior']:.3g}: {tree}.")
    if "spikes" in one:
        lines.append(
            f"Memory drop: {one['memory_drop_percent']:.2f}%, against {one['independent_drop_percent']:.2f}% "
            f"for independent bins. Fano factor: {_number(one['fano_factor'], '.2f')}."
        )
    if test := one.get("renewal_test"):
        finding = (
            "depend on one another" if test["verdict"] == "not-renewal" else "give no evidence of dependence"
        )
        lines.append(f"Renewal test: the intervals {finding} (p = {test['p_value']:.2f}).")
    for channel, found in one.get("clusters", {}).items():
        if found["bits_per_symbol"] is not None:
            lines.append(
                f"Clusters of {channel}: {found['bits_per_symbol']:.4f} bits, MAP order {found['map_order']}."
            )
    return "\n".join(lines)


def _table(each: dict[str, dict[str, Any]], correlation: dict[str, float] | None) -> str:
    width = max(map(len, each))
    headings = ("Hz", "CTW bits", "plug-in", "leaves", "drop %", "control %", "Fano", "renewal p")
    lines = [" " * width + "".join(f"{heading:>10}" for heading in headings)]
    for name, one in each.items():
        cells = [
            f"{one['rate_hz']:.2f}",
            *(_number(one["bits_per_symbol"][estimator], ".5f") for estimator in ("ctw", "plug_in")),
            str(len(one["map_tree"]) or 1),
            *(
                _number(one[key], ".2f")
                for key in ("memory_drop_percent", "independent_drop_percent", "fano_factor")
            ),
            f"{one['renewal_test']['p_value']:.2f}" if one["renewal_test"] else "-",
        ]
        lines.append(f"{name:<{width}}" + "".join(f"{cell:>10}" for cell in cells))
    if correlation:
        lines.append(
            "Memory drop against Fano factor: r = {r:.2f}, one-sided p = {p_one_sided:.2g}.".format(
                **correlation
            )
        )
    return "\n".join(lines)


def _bias_table(name: str, study: dict[str, Any]) -> str:
    lines = [f"Simulated {name}, true rate {study['true_rate']:.5f}. Bias in percent:"]
    lines.append(f"  {'length':<20}" + "".join(f"{length:>11,}" for length in study["lengths"]))
    for estimator, errors in study["bias_percent"].items():
        lines.append(f"  {estimator:<20}" + "".join(f"{_number(error, '+.1f'):>11}" for error in errors))
    return "\n".join(lines)
