import pytest

from eegprint.core.channels import positions


def test_biosemi_sockets_lie_where_their_electrodes_do():
    sockets = positions(f"{bank}{n}" for bank in "AB" for n in range(1, 33))
    assert sockets["A1"] == pytest.approx(positions(["Fp1"])["Fp1"], abs=0.25)
    assert sockets["B16"] == pytest.approx((0, 0), abs=0.01)
    assert positions(["cz", "nowhere"]) == {"cz": (0, 0)}


@pytest.mark.parametrize("name", ["FZ", "EEG Fz", "EEG FZ-REF", "Fz.."])
def test_an_electrode_has_one_place_however_a_file_spells_it(name):
    assert positions([name, "Status"]) == {name: positions(["Fz"])["Fz"]}
