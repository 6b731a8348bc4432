"""From participants' findings to a group's."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from scipy import stats
from scipy.cluster import hierarchy

Partition = Sequence[Sequence[str]]
Standing = Literal["majority", "tie", "minority"]

FEWEST_PARTICIPANTS = 2
SIGN_FLIPS = 2**13
"""Chosen: every pattern of signs is tried for up to 13 participants."""
EFFECTIVE_TESTS = 40
"""Tuned by `benchmarks/group.py null`: twice as many independent tests as a person's p-value resembles."""


def evened(p_values: Sequence[float] | np.ndarray) -> np.ndarray:
    """A participant's p-values, made fit for combining.

    They are harmonic means, which are right where small but crowd around 0.2 under the null. A few dozen of
    those would add up to a false effect. The reciprocal of such a mean follows a Landau law (Wilson 2019).
    """
    return stats.landau.sf(1 / np.maximum(p_values, 1e-300), np.log(EFFECTIVE_TESTS) + 0.874, np.pi / 2)


def group_p(response: np.ndarray, history: np.ndarray, n_tests: int) -> tuple[np.ndarray, np.ndarray]:
    """From participants' evened p-values, the group's, allowing for all electrodes and conditions.

    History is claimed only with a response, so the two steps need not share the error rate.
    """
    p_response, p_history = (np.minimum(1, n_tests * combined_p(own)) for own in (response, history))
    return p_response, np.maximum(p_response, p_history)


def combined_p(p_values: np.ndarray) -> np.ndarray:
    """The p-value for an effect in at least two of the participants, who lie along the last axis.

    This is Fisher's combination without the smallest p-value (Benjamini and Heller 2008), so one
    participant, however extreme, never makes a group effect.
    """
    rest = np.sort(p_values, axis=-1)[..., 1:]
    return stats.chi2.sf(-2 * np.log(np.maximum(rest, 1e-300)).sum(axis=-1), 2 * rest.shape[-1])


def mode_tree(trees: Iterable[Sequence[str]]) -> list[str]:
    """Walking down from the root, a node is a leaf once it is a context more often than any descendant.

    A tree that is only its root is empty (Hernández et al. 2021).
    """
    counts = Counter(context for tree in trees for context in tree or [""])

    def leaves(node: str) -> list[str]:
        below = [context for context in counts if context.endswith(node) and context != node]
        if counts[node] > max((counts[context] for context in below), default=0):
            return [node]
        children = {context[-len(node) - 1 :] for context in below}
        return [leaf for child in children for leaf in leaves(child)]

    return sorted(leaf for leaf in leaves("") if leaf)


def standing(tree: Sequence[str], trees: Sequence[Sequence[str]]) -> tuple[int, Standing]:
    """How many of the trees are this one, and whether that is most, as many as any other, or fewer."""
    counts = Counter(frozenset(one) for one in trees)
    own = counts.pop(frozenset(tree), 0)
    if 2 * own > len(trees):
        return own, "majority"
    return own, "tie" if own == max(counts.values(), default=0) else "minority"


def separation(partitions: Sequence[Partition]) -> tuple[list[str], np.ndarray]:
    """The strings, and for each pair the share of those who saw both that keep them apart."""
    strings = sorted({string for partition in partitions for cluster in partition for string in cluster})
    apart, seen = np.zeros((2, len(strings), len(strings)))
    for partition in partitions:
        cluster_of = {string: n for n, cluster in enumerate(partition) for string in cluster}
        labels = np.array([cluster_of.get(string, -1) for string in strings])
        both = np.outer(labels >= 0, labels >= 0)
        seen += both
        apart += both & (labels[:, None] != labels)
    return strings, np.divide(apart, seen, out=np.full_like(apart, 0.5), where=seen > 0)


def consensus(strings: Sequence[str], apart: np.ndarray) -> list[list[str]]:
    """Ward's clustering of the shares (Najman et al. 2025), cut where it contradicts participants least."""
    if len(strings) < 2:
        return [[string] for string in strings]
    first, second = np.triu_indices(len(strings), 1)
    shares = apart[first, second]
    coarsest_first = hierarchy.cut_tree(hierarchy.ward(shares)).T[::-1]
    labels = min(coarsest_first, key=lambda cut: np.abs((cut[first] != cut[second]) - shares).sum().round(9))
    return sorted([strings[n] for n in np.flatnonzero(labels == label).tolist()] for label in set(labels))


def paired_p(differences: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Two-sided p-values, corrected over electrodes, that (participants, electrodes) are symmetric about 0.

    Each participant's signs are flipped together, and each electrode is set against the largest statistic
    of all. NaN marks a missing value.
    """
    known = np.nan_to_num(differences)
    size = np.sqrt((known**2).sum(axis=0))
    scaled = np.divide(known, size, out=np.zeros_like(known), where=size > 0)
    n = len(known)
    if 2**n <= SIGN_FLIPS:
        signs = np.array(list(itertools.product((1, -1), repeat=n)))
    else:
        signs = np.vstack([np.ones(n), rng.choice((1, -1), (SIGN_FLIPS - 1, n))])
    statistics = np.abs(signs @ scaled)
    return (statistics.max(axis=1)[:, None] >= statistics[0] - 1e-12).mean(axis=0)
