"""Simulated sessions as XDF files, like those of a live one."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from eegprint.core import lsl
from eegprint.core.records import Chunk, Marker
from eegprint.core.settings import Settings
from eegprint.core.symbols import LETTERS
from eegprint.core.tree import ContextTree
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording
from eegprint.stream.xdf import Channel, Header, RecordingWriter, Stream


def write_recording(
    path: Path,
    profile: Profile,
    stimuli: int,
    trees: Mapping[str, ContextTree],
    background: np.ndarray | None = None,
) -> None:
    """Writes a new file, which is labelled as simulated and stores the profile."""
    about = {"profile": profile.model_dump(mode="json"), "recorded_noise": background is not None}
    channels = tuple(Channel(name, "microvolts", "EEG") for name in profile.channels)
    settings = Settings(events={LETTERS[n]: n for tree in trees.values() for n in range(tree.n_symbols)})
    path.parent.mkdir(parents=True, exist_ok=True)
    header = Header(settings=settings, simulated=True, conditions=dict(trees), simulation=about)
    with RecordingWriter(path, header) as writer:
        eeg = writer.add(
            Stream("eegprint-simulated", "EEG", profile.sfreq, "float32", channels, simulated=True)
        )
        markers = writer.add(
            Stream(lsl.MARKER_STREAM, "Markers", 0, "string", (Channel("label"),), detailed=True)
        )
        for record in simulated_recording(profile, stimuli, trees, background):
            if isinstance(record, Chunk):
                writer.samples(eeg, record.data.T * 1e6, record.stamps)
            elif isinstance(record, Marker):
                writer.samples(markers, [lsl.encode(record)], [record.time])
