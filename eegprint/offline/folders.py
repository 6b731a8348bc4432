"""Where results go, so that earlier ones are never overwritten."""

from collections.abc import Collection
from itertools import chain, count
from pathlib import Path


def unused_folder(folder: Path, prefix: str, names: Collection[str]) -> Path:
    """The folder if it holds none of these names, or else the first such of PREFIX-2, PREFIX-3 ... in it."""
    candidates = chain([folder], (folder / f"{prefix}-{n}" for n in count(2)))
    return next(one for one in candidates if not any((one / name).exists() for name in names))
