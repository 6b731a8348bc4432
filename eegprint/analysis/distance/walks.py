"""Compiled loops that build, lengthen and measure paths, which `distance_paths` explains.

Directions are the last axis of `words`, so each innermost loop runs in vector lanes. numba widens integer
arithmetic to 64 bits; the casts after each operation are what keeps the lanes narrow.
"""

import numpy as np
from numba import njit

WORD = 16
"""Steps of a path in one stored word."""
END = -1
"""The link that ends a path's chain of rows."""
_TILE = 1024
"""Directions walked at a time, so that their running values stay in the nearest cache."""

kernel = njit(nogil=True, cache=True)


@kernel
def insert_point(
    words: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    used: int,
    counts: np.ndarray,
    group: int,
    ranks: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Adds a step to each path of `group`, already in `counts`, and renews its row of `distances`.

    Returns the number of rows of `words` now in use.
    """
    lanes = words.shape[2]
    at, bit, carry = np.empty(lanes, np.uint16), np.empty(lanes, np.uint16), np.empty(lanes, np.uint16)
    heights = np.empty(lanes, np.int64)
    for other in range(len(counts)):
        if other == group:
            continue
        u, v = max(group, other), min(group, other)
        n_words = -(-(counts[u] + counts[v]) // WORD)
        used = _lengthen(words, heads, links, used, u, v, n_words)
        for plane in range(len(words)):
            # In plane 0, u goes after the points of v that it ties with; in plane 1, before them.
            after = (group == u) == (plane == 0)
            own, below, equal = ranks[1, group], ranks[1, other], ranks[0, other]
            for m in range(lanes):
                place = np.uint32(own[m] + below[m] + equal[m] * after)
                at[m], bit[m], carry[m] = place >> 4, np.uint32(1 << (place & 15)), 0
            row = heads[u, v]
            for word in range(n_words):
                _insert_bit(words[plane, row], np.uint16(word), at, bit, carry, group == u)
                row = links[row]
        _heights(words, heads[u, v], links, counts[u], counts[v], heights)
        distances[u, v] = distances[v, u] = heights.sum() / lanes * _scale(counts[u], counts[v])
    return used


@kernel
def _lengthen(
    words: np.ndarray, heads: np.ndarray, links: np.ndarray, used: int, u: int, v: int, n_words: int
) -> int:
    """Chains rows of zeros to a path until it has `n_words`."""
    previous, row = END, heads[u, v]
    for _ in range(n_words):
        if row == END:
            row, used = used, used + 1
            words[:, row] = 0
            links[row] = END
            if previous == END:
                heads[u, v] = row
            else:
                links[previous] = row
        previous, row = row, links[row]
    return used


@kernel
def _insert_bit(
    row: np.ndarray, word: int, at: np.ndarray, bit: np.ndarray, carry: np.ndarray, one: bool
) -> None:
    """One word's share of an insertion at `bit` of word `at`: the bits from there on move up by one."""
    value = np.uint16(0xFFFF if one else 0)
    for m in range(len(row)):
        here = np.uint16(bit[m] & (0xFFFF if at[m] == word else 0))
        moving = np.uint16(row[m] & np.uint16(0xFFFF if at[m] < word else -np.int16(here)))
        row[m] = (row[m] ^ moving) | moving << 1 | carry[m] | (here & value)
        carry[m] = moving >> 15


@kernel
def _heights(words: np.ndarray, head: int, links: np.ndarray, n_u: int, n_v: int, out: np.ndarray) -> None:
    """The path's farthest point from zero on each direction: n_u n_v sup |F_u - F_v|."""
    for start in range(0, len(out), _TILE):
        tile = out[start : start + _TILE]
        if max(n_u, n_v) * max(min(n_u, n_v), WORD) < 2**15:
            _walk(words, head, links, n_u, n_v, start, tile, np.int16, np.int16)
        elif max(n_u, n_v) * WORD < 2**15:
            _walk(words, head, links, n_u, n_v, start, tile, np.int16, np.int32)
        else:
            _walk(words, head, links, n_u, n_v, start, tile, np.int32, np.int64)


@kernel
def _walk(
    words: np.ndarray,
    head: int,
    links: np.ndarray,
    n_u: int,
    n_v: int,
    start: int,
    out: np.ndarray,
    short: type,
    long: type,
) -> None:
    """`short` must hold the climb within a word, and `long` that of the whole path."""
    lanes = len(out)
    level: np.ndarray = np.empty(lanes, long)
    tops: np.ndarray = np.zeros((len(words), lanes), long)
    bottoms: np.ndarray = np.zeros((len(words), lanes), long)
    downs: np.ndarray = np.empty(WORD, short)
    climbs: np.ndarray = np.empty(lanes, short)
    highs, lows = np.empty_like(climbs), np.empty_like(climbs)
    up = short(n_v)
    for plane in range(len(words)):
        top, bottom, row = tops[plane], bottoms[plane], head
        level[:] = 0
        for done in range(0, n_u + n_v, WORD):
            for step in range(WORD):
                downs[step] = -n_u if done + step < n_u + n_v else 0
            bits = words[plane, row, start : start + lanes]
            for m in range(lanes):
                climb = high = low = short(0)
                for step in range(WORD):
                    down = downs[step]
                    climb = short(climb + (up if np.uint16(bits[m] & (1 << step)) else down))
                    high, low = max(high, climb), min(low, climb)
                climbs[m], highs[m], lows[m] = climb, high, low
            # A loop of its own, since the widest type in a loop sets its number of lanes.
            for m in range(lanes):
                top[m] = max(top[m], long(level[m] + highs[m]))
                bottom[m] = min(bottom[m], long(level[m] + lows[m]))
                level[m] += climbs[m]
            row = links[row]
    top, bottom = tops[0], bottoms[-1]
    for m in range(lanes):
        out[m] = max(top[m], -bottom[m])


@kernel
def _scale(n_u: int, n_v: int) -> float:
    """Turns a path's height into the scaled KS statistic."""
    return 1 / np.sqrt(float(n_u) * n_v * (n_u + n_v))


@kernel
def pair_heights(
    words: np.ndarray, heads: np.ndarray, links: np.ndarray, counts: np.ndarray, u: int
) -> tuple[np.ndarray, np.ndarray]:
    """The heights, shaped (u, M), and the scales of the paths between `u` and each earlier group."""
    heights, scales = np.zeros((u, words.shape[2]), np.int64), np.zeros(u)
    for v in range(u):
        if counts[u] and counts[v]:
            _heights(words, heads[u, v], links, counts[u], counts[v], heights[v])
            scales[v] = _scale(counts[u], counts[v])
    return heights, scales


@kernel
def groups_tie(projections: np.ndarray, order: np.ndarray, groups: np.ndarray) -> bool:
    """Whether two groups share a value on any direction. `order` sorts each row of `projections`."""
    for m in range(len(order)):
        for n in range(1, order.shape[1]):
            a, b = order[m, n - 1], order[m, n]
            if projections[m, a] == projections[m, b] and groups[a] != groups[b]:
                return True
    return False


@kernel
def write_paths(order: np.ndarray, groups: np.ndarray, heads: np.ndarray, n_rows: int) -> np.ndarray:
    """All paths, shaped (directions, rows), each in consecutive rows from its head."""
    words = np.zeros((len(order), n_rows), np.uint16)
    seen = np.empty(len(heads), np.int64)
    for m in range(len(order)):
        seen[:] = 0
        for n in order[m]:
            u = np.uint64(groups[n])
            own = seen[u]
            for v in range(u):
                place = own + seen[v]
                words[m, np.uint64(heads[u, v] + (place >> 4))] |= 1 << (place & 15)
            seen[u] = own + 1
    return words
