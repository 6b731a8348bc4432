"""A companion method's figures and tables, written together or not at all, and never over earlier ones."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain, count
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure

from eegprint.core.errors import InputError
from eegprint.core.writing import staged
from eegprint.offline.figures import svg


def save_results(
    folder: Path | str, figures: Iterable[tuple[str, Figure]], tables: Mapping[str, Callable[[Path], None]]
) -> Path:
    """Writes NAME.svg for each figure and calls each table's writer, in the folder or its run-2, run-3 ..."""
    if not isinstance(folder, str | PathLike):
        raise InputError(f"`folder` must be a path, not {folder!r:.60}.")
    drawn = {f"{name}.svg": svg(figure) for name, figure in figures}
    places = chain([Path(folder)], (Path(folder) / f"run-{n}" for n in count(2)))
    free = next(place for place in places if not any((place / name).exists() for name in (*drawn, *tables)))
    with staged(free) as scratch:
        for name, text in drawn.items():
            (scratch / name).write_text(text, encoding="utf-8")
        for name, write in tables.items():
            write(scratch / name)
    return free
