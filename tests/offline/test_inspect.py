import shlex

import numpy as np
import pytest

from eegprint import InputError, open_recording
from eegprint.core.channels import biosemi_labels
from eegprint.offline.inspect import suggest
from tests.helpers import document, invoke, refusal
from tests.recordings import make_raw, noise, rhythm, saved, write_edf

# The rate, the number of channels, some events, and words of a warning.
PUBLIC = {
    "bdf/Newtest17-256.bdf": (256, 16, {"254": 40, "255": 40}, "never rests at 0"),
    "bdf/MK2_speedmode0_CMS_not_in_range_battery_charged.bdf": (2048, 1, {"254": 1}, "CMS was out of range"),
    "bdf/mne_test.bdf": (2048, 72, {"128": 1}, "Offsets"),
    "bdf/test_bdf_stim_channel.bdf": (500, 3, {"1": 7, "2": 1, "4": 1}, ""),
    "brainvision/test.vhdr": (1000, 32, {"Stimulus/S255": 5}, ""),
    "brainvision/testv2.vhdr": (1000, 32, {"Stimulus/S255": 4}, "past the end"),
    "brainvision/test_old_layout_latin1_software_filter.vhdr": (250, 29, {}, "No markers"),
    "edf/bv_export_edf+.edf": (512, 34, {"s10": 4, "s11": 4, "s12": 4}, "Flat"),
    "edf/duplicate_channel_labels.edf": (250, 3, {}, "share a name"),
    "edf/mne_test.edf": (512, 138, {"type A": 3, "4100": 6}, ""),
    "edf/test_edf_stim_channel.edf": (128, 24, {"100": 12}, ""),
    "eeglab/eeglab_data.set": (128, 32, {"square": 80, "rt": 74}, ""),
    "egi/test_egi.raw": (250, 256, {"TRSP": 1}, "shorter than one epoch"),
    "fif/sample-eeg-ant-raw.fif": (1024, 66, {}, "No triggers seen"),
    "blinks/ear_eog_raw.fif": (100, 3, {"HB_CL": 65}, ""),
    "neuromat/V02_stimuli.mat": (250, 1, {"0": 100, "1": 428, "2": 265}, "microvolts"),
    "oddball/data_2017-09-13-15.55.05.csv": (256, 5, {"1": 143, "2": 53}, ""),
    "openbci/OpenBCI_GUI-v6-blinks-jawClench-alpha.txt": (250, 11, {}, "No markers"),
    "xdf/minimal.xdf": (10, 3, {"Hello": 2}, "too low"),
    "xdf/clock_resets.xdf": (100, 8, {"XXX": 33}, "274 s without samples"),
    "xdf/empty_streams.xdf": (1, 1, {}, "No markers"),
    "xdf/muselsl2_P002.xdf": (256, 5, {}, "No markers"),
    "xdf/switch_example.xdf": (256, 16, {"switch,3,1,2": 15}, "PythonResponse"),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_recordings(data, name):
    sfreq, n_channels, events, warning = PUBLIC[name]
    found = document("inspect", data / name)
    assert (found["sfreq"], len(found["channels"])) == (sfreq, n_channels)
    assert events.items() <= found["events"].items() and bool(events) == bool(found["events"])
    assert warning in " ".join(found["warnings"])


def test_the_mask_is_shown_and_can_be_set(data):
    found = document("inspect", data / "bdf" / "Newtest17-256.bdf", "--trigger-mask", "0x01")
    assert (found["events"], found["trigger_masks"]) == ({"1": 41}, {"Status": "0x1"})
    assert "0xFF" in refusal("inspect", data / "bdf" / "Newtest17-256.bdf", "--trigger-mask", "many")


def test_problems_name_their_channels(tmp_path):
    raw = make_raw()
    raw[0, :], raw[1, 100:110], raw[2, 3000] = 0, np.nan, 0.5
    warnings = " ".join(document("inspect", saved(raw, tmp_path / "a_raw.fif"))["warnings"])
    assert "Flat: Fz." in warnings and "(NaN): Cz." in warnings and "2 mV: Pz." in warnings


def test_the_suggested_options_can_be_pasted(tmp_path):
    names = ["no $sound", "it's weak", "a=b, strong"]
    path = saved(make_raw([(sample, names[symbol]) for sample, symbol in rhythm()]), tmp_path / "a_raw.fif")
    options = shlex.split(
        next(line for line in invoke("inspect", path).stdout.splitlines() if "--event" in line)
    )
    assert set(options) == {"--event", "no $sound=0", "it's weak=1", "a=b, strong=2"}


def test_suggestions():
    assert suggest(["1", "2", "1", "2", "start"]) == {"1": 1, "2": 2}
    assert suggest(["s11", "s12", "Response/R  1"] * 9) == {"s11": 1, "s12": 2}
    assert suggest(["1", "2", "3", "3", "1"] * 9) == {"1": 1, "2": 2, "3": 3}


def test_it_says_which_cap_the_names_assume(tmp_path):
    signals = dict(zip(biosemi_labels(32), noise(500, 32) * 1e6, strict=True))
    text = invoke("inspect", write_edf(tmp_path / "a.bdf", signals, 250)).stdout
    assert "Fp1, AF3" in text and "A1 to A32 on BioSemi's cap of 32" in text


@pytest.mark.parametrize("mask", [0, -1, 2**32])
def test_a_mask_is_checked_for_commands_and_scripts(data, mask):
    path = data / "bdf" / "Newtest17-256.bdf"
    assert "32 bits" in refusal("inspect", path, "--trigger-mask", mask)
    with pytest.raises(InputError, match="32 bits"):
        open_recording(path, trigger_mask=mask)
