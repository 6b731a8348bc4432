"""Files and epochs that are valid but untidy, and could give a wrong result without a word."""

import mne
import numpy as np
import pytest

import eegprint
from eegprint.core.channels import respell
from eegprint.core.errors import InputError
from eegprint.offline.study.folder import find_runs
from tests.helpers import document, refusal
from tests.recordings import (
    NAMES,
    counts_of,
    eeg_stream,
    events_of,
    make_raw,
    marker_stream,
    noise,
    notes_of,
    opened,
    pulses,
    rhythm,
    saved,
    write_xdf,
)

EVENTS = rhythm()
LABELLED = [(sample, str(symbol)) for sample, symbol in EVENTS]


def write_table(path, **columns):
    rows = zip(*columns.values(), strict=True)
    path.write_text("\n".join(",".join(map(str, row)) for row in [columns, *rows]), encoding="utf-8")
    return path


def write_samples(path, **columns):
    return write_table(path, **dict(zip(NAMES, noise(6000) * 1e6, strict=True)), **columns)


def test_codes_under_any_name_are_not_eeg(tmp_path):
    coded = [(sample, symbol + 1) for sample, symbol in EVENTS]
    raw = make_raw(trigger=pulses(coded, 6000)).rename_channels({"STI 014": "DC1"})
    path = saved(raw.set_channel_types({"DC1": "eeg"}, verbose="error"), tmp_path / "a_raw.fif")
    assert opened(path).acquisition.kinds == ("eeg", "eeg", "eeg", "misc")
    assert "DC1. Name one with --markers" in notes_of(opened(path))
    chosen = opened(path, markers="dc1")
    assert chosen.acquisition.names == tuple(NAMES)
    assert events_of(chosen) == [(sample, str(code)) for sample, code in coded]


def test_a_clock_under_any_name_and_a_rest_of_minus_one(tmp_path):
    marker = pulses([(sample, symbol + 1) for sample, symbol in EVENTS], 6000, rest=-1)
    recording = opened(write_samples(tmp_path / "a.csv", Zeit=np.arange(6000) / 250, marker=marker))
    assert (recording.acquisition.names, recording.acquisition.sfreq) == (tuple(NAMES), 250)
    assert events_of(recording) == LABELLED


def test_a_table_without_a_header(tmp_path):
    rows = np.vstack([np.arange(2000) % 256, noise(2000) * 1e6, 1.7e9 + np.arange(2000) / 250])
    np.savetxt(tmp_path / "a.txt", rows.T, "%.3f")
    acquisition = opened(tmp_path / "a.txt").acquisition
    assert (acquisition.names, acquisition.sfreq) == (("Ch2", "Ch3", "Ch4"), 250)
    np.savetxt(tmp_path / "a.txt", rows, "%.3f")
    with pytest.raises(InputError, match="each channel in a column"):
        opened(tmp_path / "a.txt", sfreq=250)


def test_a_restarted_marker_stream_is_one_source(tmp_path):
    halves = marker_stream(["1", "2"], [0.5, 1.0]), marker_stream(["1", "1"], [2.5, 3.0])
    assert counts_of(opened(write_xdf(tmp_path / "a.xdf", eeg_stream(), *halves))) == {"1": 3, "2": 1}


def test_each_run_needs_its_own_table(tmp_path):
    samples, symbols = np.array(EVENTS).T
    runs = [saved(make_raw(seconds=24 + n), tmp_path / f"P{n}_raw.fif") for n in range(2)]
    for n in range(2):
        table = write_table(tmp_path / f"P{n}_events.csv", sample=samples, label=symbols * 0 + n)
    assert "{name}" in refusal("analyze", *runs, "--events-table", table)
    assert "{name}" in refusal("group", tmp_path, "--out", tmp_path / "out", "--events-table", table)
    assert document("analyze", *runs, "--events-table", "{name}_events.csv")["stimuli"] == {"0": 40, "1": 40}
    assert "no table of events" in refusal("inspect", runs[0], "--events-table", "{name}.tsv")


def test_a_table_names_its_finer_labels_and_a_wrong_unit(tmp_path):
    path, (samples, symbols) = saved(make_raw(), tmp_path / "a_raw.fif"), np.array(EVENTS).T
    table = write_table(tmp_path / "a.csv", sample=samples, trial_type=["tone"] * 40, value=symbols)
    assert "--markers 'value'" in notes_of(opened(path, events_table=table))
    with pytest.raises(InputError, match="another unit"):
        opened(path, events_table=write_table(table, onset_ms=samples / 250, label=symbols))


def test_electrodes_are_matched_only_where_it_is_clear():
    assert respell(["FZ", "EEG Cz-REF", "Pz..", "O1"], ["Fz", "Cz", "Pz"]) == ["Fz", "Cz", "Pz", "O1"]
    assert respell(["Fz", "EEG Fz"], ["fz"]) == ["fz", "EEG Fz"]
    assert respell(["Fz"], ["EEG Fz", "Fz-Ref"]) == ["Fz"]
    assert respell(["Fz-Cz"], ["Fz"]) == ["Fz-Cz"]


def test_runs_may_spell_and_lose_channels_differently(tmp_path):
    first, second = (
        make_raw(EVENTS),
        make_raw(EVENTS).apply_function(lambda x: x[::-1]).rename_channels(str.upper).drop_channels("PZ"),
    )
    first.info["bads"] = ["Fz"]
    runs = saved(first, tmp_path / "a_raw.fif"), saved(second, tmp_path / "b_raw.fif")
    result = document("analyze", *runs, "--epochs-out", tmp_path / "a-epo.fif")
    assert any("missing from this run: Pz" in note for note in result["warnings"])
    unusable = mne.read_epochs(tmp_path / "a-epo.fif", verbose="error").metadata["unusable"]
    assert unusable.tolist() == ['["Fz"]'] * 38 + ['["Pz"]'] * 38


def test_options_as_people_type_them(tmp_path):
    raw = make_raw([(sample, f"Stimulus/S  {symbol + 1}") for sample, symbol in EVENTS])
    command = (
        "analyze",
        saved(raw, tmp_path / "a_raw.fif"),
        "--event",
        "1=0",
        "--event",
        "2=1",
        "--event",
        "3=2",
    )
    result = document(*command, "--channels", "Fz", "--channels", "Pz")
    assert (list(result["channels"]), result["epochs"]["used"]) == (["Fz", "Pz"], 38)
    assert "region 'Fz'" in refusal(*command, "--channels", "Fz", "--region", "Fz=Cz,Pz")
    assert "region 'a'" in refusal(*command, "--region", "a=")
    assert "no symbol" in refusal(*command, "--event", "4=strong")


def test_names_beyond_ascii_and_trigger_codes_are_written(tmp_path):
    marker = pulses([(sample, symbol + 10) for sample, symbol in EVENTS], 6000)
    path = write_samples(
        tmp_path / "a.csv", time=np.arange(6000) / 250, marker=marker, Öz=noise(6000)[0] * 1e6
    )
    events = [option for symbol in range(3) for option in ("--event", f"1{symbol}={symbol}")]
    document("analyze", path, *events, "--epochs-out", tmp_path / "a-epo.fif")
    document("export", path, "--out", tmp_path / "a_raw.fif")
    for name in ("a-epo.fif", "a_raw.fif"):
        assert opened(tmp_path / name).acquisition.names[-1] == r"\xd6z"
    document("export", path, "--out", tmp_path / "bids")
    assert set(counts_of(opened(tmp_path / "bids", markers="value"))) == {"10", "11", "12"}


def test_samples_without_their_header_are_not_passed_over(tmp_path):
    for name in ("P1.vhdr", "P1.eeg", "P2.eeg"):
        (tmp_path / name).touch()
    assert [run.path.name for run in find_runs(tmp_path, tmp_path / "out")[0]] == ["P1.vhdr", "P2.eeg"]
    assert ".vhdr file is not beside it" in refusal("inspect", tmp_path / "P2.eeg")


def test_strings_never_span_epochs_that_were_sliced_away():
    samples, symbols = np.array(EVENTS).T
    events = np.column_stack([samples, 0 * samples, symbols])
    epochs = mne.Epochs(make_raw(), events, None, -0.05, 0.4, preload=True, verbose="error")
    kept = np.r_[:8, 9:38:2]
    assert eegprint.analyze(epochs[kept]).used == 6

    def array(**options):
        return mne.EpochsArray(epochs.get_data()[kept], epochs.info, verbose="error", **options)

    expected = eegprint.analyze(epochs[kept], symbols).to_dict()["epochs"]
    assert expected["used"] == len(kept) - 2
    assert eegprint.analyze(array(selection=kept), symbols).to_dict()["epochs"] == expected
    assert eegprint.analyze(array(), symbols, selection=kept).to_dict()["epochs"] == expected
    with pytest.raises(InputError, match="every stimulus"):
        eegprint.analyze(epochs.copy().drop([3], verbose="error"), np.delete(symbols, 3))
    with pytest.raises(InputError, match="breaks"):
        eegprint.analyze(epochs, symbols, breaks=[750])
