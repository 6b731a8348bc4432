"""Where electrodes lie on the head."""

import re
from collections.abc import Iterable
from functools import cache

import numpy as np

PUBLISHED_ELECTRODES = (
    *("Fp1", "Fp2", "F7", "F3", "Fz", "F4", "F8", "T7", "C3"),
    *("C4", "T8", "P7", "P3", "Pz", "P4", "P8", "O1", "O2"),
)


def electrode(name: str) -> str:
    """In lower case, without the type, reference and padding of names such as "EEG Fz-REF" and "Fz.."."""
    return re.sub(r"^eeg[ _-]+|-ref$|\.+$", "", name.casefold())


def positions(names: Iterable[str]) -> dict[str, tuple[float, float]]:
    """The places of the known names, seen from above: nose up, Cz at 0, nasion and ears at radius 1."""
    electrodes = {name: electrode(name) for name in names}
    known = _montage("GSN-HydroCel-129") | _montage("spherical_1005")
    known |= {old: known[new] for old, new in {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}.items()}
    sockets = [f"{bank}{n}" for bank in "abcdefgh" for n in range(1, 33)]
    present = set(electrodes.values()) & set(sockets)
    if len(present) in (32, 64, 128, 256) and present == set(sockets[: len(present)]):
        known = dict(zip(sockets, _montage(f"biosemi{len(present)}").values(), strict=False))
    return {name: known[place] for name, place in electrodes.items() if place in known}


@cache
def _montage(montage: str) -> dict[str, tuple[float, float]]:
    import mne

    known = {}
    for name, (x, y, z) in mne.channels.make_standard_montage(montage).get_positions()["ch_pos"].items():
        radius, angle = np.arctan2(np.hypot(x, y), z) / (np.pi / 2), np.arctan2(y, x)
        known[name.lower()] = (float(radius * np.cos(angle)), float(radius * np.sin(angle)))
    return known
