"""The LSL streams of our markers: bare labels for any program, and a twin with each marker whole."""

import secrets

from mne_lsl.lsl import StreamInfo, StreamOutlet

from eegprint.core import lsl
from eegprint.core.errors import InputError
from eegprint.core.records import Marker


class MarkerOutlet:
    def __init__(self, name: str, description: lsl.Description) -> None:
        if not name.strip() or not name.isprintable():
            raise InputError("Give the marker stream a name of printable characters.")
        # The twin comes first, so that whoever finds the labels finds it too.
        self._details = string_outlet(name + lsl.DETAILS_SUFFIX, lsl.DETAILS_TYPE, description)
        self._labels = string_outlet(name, "Markers", description)

    @property
    def has_consumers(self) -> bool:
        return self._details.has_consumers or self._labels.has_consumers

    def push(self, marker: Marker) -> None:
        self._details.push_sample(lsl.encode(marker), marker.time)
        for label in lsl.labels(marker):
            self._labels.push_sample([label], marker.time)


def string_outlet(name: str, kind: str, description: lsl.Description | None = None) -> StreamOutlet:
    lsl.enforce()
    # With a fixed source ID, an inlet would join a later presenter and keep the old description.
    info = StreamInfo(name, kind, 1, 0.0, "string", f"eegprint-{secrets.token_hex(6)}")
    info.set_channel_names(["label"])
    if description:
        info.desc.append_child_value(lsl.DESCRIPTION_TAG, description.model_dump_json())
    try:
        return StreamOutlet(info)
    except RuntimeError:
        raise InputError("LSL has no free port for the markers. Close other programs that use LSL.") from None
