"""The planned looks, which let anyone watch a run for as long as they like.

Verdicts are revised at these numbers of stimuli only, and each look may spend its share of the error rate.
The shares sum to one. Most goes to the lengths at which runs usually end, less ten for lost markers.
"""

from collections.abc import Iterator
from itertools import count, takewhile

_SHARES = {
    **{72: 0.015, 120: 0.025, 190: 0.03, 290: 0.06, 390: 0.06, 490: 0.05},
    **{590: 0.12, 680: 0.05, 780: 0.28, 890: 0.12, 1150: 0.07, 1550: 0.05},
}


def planned_looks() -> Iterator[tuple[int, float]]:
    """Every look's number of stimuli and share of the error rate, without end."""
    yield from _SHARES.items()
    left = 1 - sum(_SHARES.values())
    for n in count(1):
        yield 10 * round(max(_SHARES) * 1.4**n / 10), left * 2 / ((n + 1) * (n + 2))


def looks_until(n_stimuli: int) -> list[tuple[int, float]]:
    return list(takewhile(lambda look: look[0] <= n_stimuli, planned_looks()))


def next_look(n_stimuli: int) -> int:
    return next(size for size, _ in planned_looks() if size > n_stimuli)
