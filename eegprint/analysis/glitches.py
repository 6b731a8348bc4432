"""Makes a channel safe to filter."""

import numpy as np

GLITCH_VOLTS, GLITCH_STEPS = 500e-6, 30


def deglitched(samples: np.ndarray) -> np.ndarray:
    """Starts at 0 and holds its level over holes, joins and jumps that no body makes, which would ring."""
    steps = np.diff(samples.astype(float), prepend=samples[:1])
    sizes = np.abs(steps)
    known = sizes[np.isfinite(sizes)]
    limit = max(GLITCH_VOLTS, GLITCH_STEPS * float(np.median(known))) if len(known) else 0.0
    return np.cumsum(np.where(sizes <= limit, steps, 0.0))
