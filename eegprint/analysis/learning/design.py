"""What a sequence of stimuli can tell about prediction, before any EEG is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eegprint.analysis.evidence.features import indicators
from eegprint.analysis.learning.sequence import HeardSequence
from eegprint.analysis.learning.terms import EARLIER, LATER, Projection, SensoryTerms
from eegprint.core.symbols import LETTERS

LEAST_INFORMATION = 10.0
"""Squared bits. Chosen: with less, a few stimuli would carry the whole test."""
LEAST_FREEDOM = 50
"""Chosen: the stimuli beyond the number of sensory terms, from which the noise is learned."""
MOST_TIME_EXPLAINED = 0.5
"""Chosen: two rules in a row explain 0.75 of the variance of time, and A B A B explains 0.19."""
INTERVAL_TOLERANCE = 0.05
"""Chosen: the share by which conditions' mean intervals may differ, beyond what jitter gives by chance."""
REMEDY = (
    "A design that can test it plays the same sounds at the same pace under two mirrored trees that take "
    "turns, as the protocol `reversal` does."
)


@dataclass(frozen=True)
class Information:
    """The squared bits of surprise that are left after each explanation, and all those before it.

    A size in µV a bit has a standard error of the noise in µV over the root of `tested`.
    """

    current: float
    """After a mean for each symbol under each rule."""
    overlap: float
    adaptation: float
    pair: float
    tested: float
    """Also after depletion, adapted neighbours and each run's own responses. The test has at least this."""


@dataclass(frozen=True)
class Assessment:
    information: Information
    reason: str | None
    """Why prediction cannot be tested. None if it can."""

    @property
    def testable(self) -> bool:
        return self.reason is None


def assess(heard: HeardSequence) -> Assessment:
    """The information of a design, and whether it can test prediction if no epoch is lost."""
    rows = np.flatnonzero(np.isfinite(heard.surprise))
    if not len(rows):
        return Assessment(Information(0, 0, 0, 0, 0), obstacle(heard) or shortage(0, 0))
    terms, pairs = SensoryTerms(heard), heard.endings(2)[rows]
    symbols = (heard.rules * heard.n_symbols + heard.symbols)[rows]
    adapted = np.hstack([terms.overlap, terms.adaptation])[rows]
    projections = [
        Projection(symbols, adapted[:, :0]),
        Projection(symbols, terms.overlap[rows]),
        Projection(symbols, adapted),
        Projection(pairs, np.hstack([adapted, indicators(symbols)])),
        sensory_projection(terms, rows),
    ]
    left = [round(float(np.sum(one.residuals(heard.surprise[rows]) ** 2)), 6) for one in projections]
    return Assessment(Information(*left), obstacle(heard) or shortage(left[-1], projections[-1].freedom))


def sensory_projection(
    terms: SensoryTerms, rows: np.ndarray, lags: Sequence[int] = EARLIER + LATER
) -> Projection:
    """Removes every explanation but prediction from the values of these stimuli."""
    columns = np.hstack([terms.steady, terms.blocks, *terms.neighbours(lags)])
    return Projection(terms.heard.endings(2)[rows], columns[rows])


def shortage(information: float, freedom: int) -> str | None:
    """Why so little cannot be tested, or None if it is enough."""
    if freedom < LEAST_FREEDOM:
        return "There are too few epochs to tell surprise from overlap and adaptation."
    if information < LEAST_INFORMATION:
        return (
            "The recent sounds and the run explain nearly all of each stimulus's surprise "
            f"({information:.1f} squared bits are left, and {LEAST_INFORMATION:g} are needed), so a brain "
            "that only adapts could respond in the same way."
        )
    return None


def obstacle(heard: HeardSequence) -> str | None:
    """Why no amount of EEG could show prediction in this sequence, or None. This is quick."""
    checks = (_one_rule, tree_problem, _other_sounds, _other_pace, _follows_time)
    return next((reason for check in checks if (reason := check(heard))), None)


def tree_problem(heard: HeardSequence) -> str | None:
    """Why the trees do not give each stimulus's surprise, or None."""
    return _missing_tree(heard) or _impossible(heard) or _other_tree(heard)


def _one_rule(heard: HeardSequence) -> str | None:
    if heard.rules.any():
        return None
    return (
        "All the stimuli follow one rule, so the same recent sounds are always equally surprising, and a "
        "brain that only tires and recovers could respond in the same way."
    )


def _missing_tree(heard: HeardSequence) -> str | None:
    for name in dict.fromkeys(heard.conditions):
        if not heard.trees.get(name):
            if not name:
                return "The stimuli have no tree, so their chances are unknown. Give it with --tree."
            return (
                f"The condition '{name}' has no tree, so the chances of its stimuli are unknown. "
                f"Give it with --tree {name}=FILE."
            )
    return None


def _other_sounds(heard: HeardSequence) -> str | None:
    first, *others = dict.fromkeys(heard.conditions)
    for name in others:
        if heard.sounds.get(name) != heard.sounds.get(first):
            return (
                f"The conditions '{first}' and '{name}' have different sounds, which alone could change "
                "the responses."
            )
    return None


def _other_pace(heard: HeardSequence) -> str | None:
    intervals, conditions = np.diff(heard.onsets), np.array(heard.conditions[1:])
    means, errors = {}, {}
    for name in dict.fromkeys(heard.conditions):
        if len(own := intervals[(conditions == name) & ~heard.starts[1:]]):
            means[name], errors[name] = own.mean(), own.std() / np.sqrt(len(own))
    if not means:
        return None
    quick, slow = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
    by_chance = 3 * np.hypot(errors[quick], errors[slow])
    if means[slow] - means[quick] <= max(INTERVAL_TOLERANCE * means[quick], by_chance):
        return None
    return (
        f"The stimuli come every {means[quick]:.3g} s in '{quick}' and every {means[slow]:.3g} s in "
        f"'{slow}', which alone changes overlap and adaptation."
    )


def _follows_time(heard: HeardSequence) -> str | None:
    places = np.arange(len(heard))
    typical = np.bincount(heard.rules, places) / np.bincount(heard.rules)
    returns = np.any(np.diff(heard.rules) < 0)  # Rules are numbered in the order first heard.
    if returns and typical[heard.rules].var() <= MOST_TIME_EXPLAINED * places.var():
        return None
    return (
        "The rules come one after the other instead of taking turns, so a change of rule cannot be told "
        "from a change with time, such as tiredness."
    )


def _impossible(heard: HeardSequence) -> str | None:
    for place in np.flatnonzero(np.isinf(heard.surprise)).tolist():
        name, history = heard.conditions[place], heard.histories[place]
        tree = heard.trees[name]
        # At the start of a run, the context was made by the run before.
        if tree and heard.within_run[place] >= min(tree.height, heard.elapsed[place]):
            context = tree.context_of(history[:-1])
            return (
                f"Stimulus {place + 1} is a {LETTERS[heard.symbols[place]]}"
                f"{f' after {context}' if context else ''}, which the tree of '{name}' calls impossible. "
                "Check the tree, and which label is which symbol."
            )
    return None


def _other_tree(heard: HeardSequence) -> str | None:
    """Stimuli that are far more surprising than their tree's own were drawn from another one."""
    conditions = np.array(heard.conditions)
    for name in dict.fromkeys(heard.conditions):
        tree = heard.trees[name]
        bits = heard.surprise[(conditions == name) & np.isfinite(heard.surprise)]
        if tree and len(bits) and bits.mean() > _most_surprise(tree.entropy_rate(), bits):
            return (
                f"The stimuli of '{name}' do not follow its tree: they carry {bits.mean():.2f} bits each, "
                f"and its own would carry {tree.entropy_rate():.2f}. Check which tree belongs to which "
                "condition."
            )
    return None


def _most_surprise(rate: float, bits: np.ndarray) -> float:
    """Six standard errors and a quarter of a bit above a tree's rate. Chosen: far beyond chance."""
    return float(rate + 0.25 + 6 * bits.std() / np.sqrt(len(bits)))
