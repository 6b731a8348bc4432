import mne
import pytest

from eegprint.core.channels import (
    biosemi_cap,
    biosemi_labels,
    find_channel,
    listing,
    montage,
    pick_channels,
    positions,
    set_positions,
)
from eegprint.core.errors import InputError


def test_biosemi_sockets_lie_where_their_electrodes_do():
    sockets = positions(f"{bank}{n}" for bank in "AB" for n in range(1, 33))
    assert sockets["A1"] == pytest.approx(positions(["Fp1"])["Fp1"], abs=0.25)
    assert sockets["B16"] == pytest.approx((0, 0), abs=0.01)
    assert positions(["cz", "nowhere"]) == {"cz": (0, 0)}


@pytest.mark.parametrize("name", ["FZ", "EEG Fz", "EEG FZ-REF", "Fz.."])
def test_an_electrode_has_one_place_however_a_file_spells_it(name):
    assert positions([name, "Status"]) == {name: positions(["Fz"])["Fz"]}


@pytest.mark.parametrize("stored", ["Fp1", "FP1", "EEG Fp1-REF", "Fp1.", "EEG FP1-LE", "Fp1-A1"])
def test_a_channel_is_found_however_a_file_spells_it(stored):
    assert find_channel("Fp1", ("Cz", stored)) == stored
    assert pick_channels(["fp1", stored], ("Cz", stored)) == [1]


def test_a_name_that_fits_two_channels_or_none_is_refused():
    for names in (("Fp1-A1", "Fp1-A2"), ("Fp1-F7", "Cz")):
        with pytest.raises(InputError, match=r"no channel 'Fp1'\. Choose from Fp1-"):
            find_channel("Fp1", names)


def test_a_biosemi_cap_answers_to_its_sockets_too():
    assert [find_channel(name, (*biosemi_cap(64), "EXG1")) for name in ("A1", "b16")] == ["Fp1", "Cz"]
    with pytest.raises(InputError):
        find_channel("B1", biosemi_cap(32))


@pytest.mark.parametrize(
    ("names", "front", "back"),
    [
        (["EEG Fp1-REF", "T5", "Cz"], "EEG Fp1-REF", "T5"),
        ([f"E{n}" for n in range(1, 129)], "E17", "E75"),
        ([f"E{n}" for n in range(1, 257)], "E26", "E126"),
        (biosemi_labels(128), "C17", "A23"),
    ],
)
def test_mne_takes_the_montage(names, front, back):
    info = mne.create_info([*names, "nowhere"], 250, "eeg")
    info.set_montage(montage(info.ch_names), on_missing="ignore")
    places = info.get_montage().get_positions()["ch_pos"]
    assert places[front][1] > 0.07 and places[back][1] < -0.03


def test_long_lists_are_shortened():
    assert (listing("abc", 2), listing("ab", 2)) == ("a, b and 1 more", "a, b")


def test_some_channels_of_a_cap_keep_their_places_and_a_region_does_not_undo_measured_ones():
    def place_of(name, *arguments):
        info = mne.create_info([*biosemi_labels(32), "front"], 250, "eeg")
        set_positions(info, biosemi_labels(128), *arguments)
        return info["chs"][info.ch_names.index(name)]["loc"][:3]

    whole = mne.create_info(biosemi_labels(128), 250, "eeg").set_montage("biosemi128")
    assert place_of("A5") == pytest.approx(whole["chs"][4]["loc"][:3])
    places = {name: [0.01, 0.001 * n, 0.09] for n, name in enumerate(whole.ch_names)}
    whole.set_montage(mne.channels.make_dig_montage(places, coord_frame="head"), verbose="error")
    assert place_of("A5", whole) == pytest.approx([0.01, 0.004, 0.09])
