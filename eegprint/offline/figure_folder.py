"""A command's figures, written side by side without replacing those of an earlier run."""

from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path

from matplotlib.figure import Figure

from eegprint.core.writing import staged
from eegprint.offline.figures import save


def save_all(figures: Iterable[tuple[str, Figure]], folder: Path) -> list[Path]:
    """Writes NAME.svg for each into the folder or, if one is there already, into its run-2, run-3 ..."""
    named = {f"{name}.svg": figure for name, figure in figures}
    candidates = chain([folder], (folder / f"run-{n}" for n in count(2)))
    free = next(place for place in candidates if not any((place / name).exists() for name in named))
    with staged(free) as scratch:
        for name, figure in named.items():
            save(figure, scratch / name)
    return [free / name for name in named]
