"""Which channels show blinks, by their names alone."""

import re

from eegprint.core.channels import electrode
from eegprint.core.records import Acquisition

# Nearest the eyes first. E8, E25, E9 and E22 lie on the forehead in EGI's 128-channel net.
_FRONTAL = (
    *("fp1", "fp2", "fpz", "e8", "e25", "e9", "e22", "af7", "af8", "af3", "af4", "afz"),
    *("fz", "f3", "f4", "f1", "f2", "f7", "f8"),
)
_FAR = ("pz", "oz", "o1", "o2", "p3", "p4", "p7", "p8", "tp9", "tp10", "m1", "m2")
_HORIZONTAL = re.compile(r"heog|eog[\W_]?h|hori", re.IGNORECASE)
MOST_OF_A_KIND = 4


def eog_channels(acquisition: Acquisition) -> list[int]:
    names = {n: acquisition.names[n] for n in acquisition.picks("eog")}
    usable = [n for n, name in names.items() if name not in acquisition.bads and not _HORIZONTAL.search(name)]
    return usable[:MOST_OF_A_KIND]


def frontal_channels(acquisition: Acquisition) -> list[int]:
    return _first(acquisition, _FRONTAL)


def far_channels(acquisition: Acquisition) -> list[int]:
    """Channels that blinks hardly reach, to serve as the reference of the frontal ones."""
    return _first(acquisition, _FAR)


def _first(acquisition: Acquisition, electrodes: tuple[str, ...]) -> list[int]:
    place = {
        electrode(acquisition.names[n]).partition("-")[0]: n  # a bipolar channel goes by its first electrode
        for n in acquisition.picks("eeg")
        if acquisition.names[n] not in acquisition.bads
    }
    return [place[name] for name in electrodes if name in place][:MOST_OF_A_KIND]
