"""The baseline of whole_file.py: MNE tests whether the response to a 1 differs after a 2 and after a 1."""

import sys

import mne
import numpy as np

mne.set_log_level("error")
raw = mne.io.read_raw_fif(sys.argv[1], preload=True)
raw.set_montage("biosemi64")
raw.filter(1, 30)
raw.set_eeg_reference("average")

events, _ = mne.events_from_annotations(raw, event_id=int)
events[1:, 2] += 10 * events[:-1, 2]
epochs = mne.Epochs(
    raw,
    events,
    tmin=-0.048,
    tmax=0.4,
    reject={"eeg": 150e-6},
    decim=round(raw.info["sfreq"] / 250),
    preload=True,
)

adjacency, _ = mne.channels.find_ch_adjacency(epochs.info, "eeg")
sides = [np.swapaxes(epochs[ending].get_data(), 1, 2) for ending in ("21", "11")]
print(mne.stats.spatio_temporal_cluster_test(sides, adjacency=adjacency, seed=0)[2].min(initial=1))
