"""Who is who in a study's folder."""

import mne
import numpy as np
import pytest

import eegprint
from eegprint.core.tree import ContextTree
from eegprint.offline.study.folder import find_runs
from eegprint.offline.study.people import by_person
from tests.helpers import refusal

RULES = {
    "up": {"0": [0, 0.8, 0.2], "1": [0.2, 0, 0.8], "2": [0.8, 0.2, 0]},
    "down": {"0": [0, 0.2, 0.8], "1": [0.8, 0, 0.2], "2": [0.2, 0.8, 0]},
}


def owners(folder, files, listed=""):
    """Each file's participant:group@condition, in the order given. NAME=ID stores an ID; =? is unreadable."""
    ids = {}
    for file in files.split():
        name, _, stored = file.partition("=")
        path = folder / (name if "." in name else f"{name}.bdf")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        ids[path] = stored
    readable = {path: stored for path, stored in ids.items() if stored != "?"}
    runs = {
        run.path: run for run in by_person(find_runs(folder, folder / "out")[0], readable, listed.split())
    }
    found = (runs[path] for path in ids if path in runs)
    return " ".join(
        f"{run.participant}:{run.group}".rstrip(":") + f"@{run.condition}".rstrip("@") for run in found
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("P1_up P1_down", "P1@up P1@down"),
        ("P1_left P1_right P2_left", "P1@left P1@right P2@left"),
        (
            "study_vp_01_fast_run1 study_vp_01_fast_run2 study_vp_01_slow study_vp_02",
            "vp_01@fast vp_01@fast vp_01@slow vp_02",
        ),
        ("P1_run1 P1_run2 p1_run10 P2", "P1 P1 P1 P2"),
        ("P01_1 P01_2 P02a P02b P03 P03_again P04_1 P04_2", "P01 P01 P02 P02 P03 P03 P04 P04"),
        ("P01_S1 P01_S2 P02_S1", "P01 P01 P02"),
        ("S001R01 S001R02 S002R01", "S001 S001 S002"),
        ("P01_anna_cond1 P01_anna_cond2 P02_ben_cond1", "P01@cond1 P01@cond2 P02@cond1"),
        ("2026-03-01_P01 2026-03-08_P01 20260302_P02", "P01 P01 P02"),
        ("pre_S1 post_S1 pre_S2", "S1@pre S1@post S2@pre"),
        ("anna_sessionA anna_sessionB ben_block_1 ben_block_2", "anna anna ben ben"),
        ("anna_ternary anna_quaternary ben_ternary", "anna@ternary anna@quaternary ben@ternary"),
        ("01_left 01_right 02_left", "01@left 01@right 02@left"),
        ("AB01_S1 AB01_S2 AB02_S1 A03T A03E A04T", "AB01 AB01 AB02 A03 A03 A04"),
        ("AB01_20260301 AB01_20260308 AB02_20260302", "AB01 AB01 AB02"),
        ("sub-a_ses-x_acq-y_eeg sub-a_ses-z_eeg sub-b_ses-x_eeg", "sub-a sub-a sub-b"),
        ("P01_day1/eeg P01_day2/eeg P02_day1/eeg", "P01 P01 P02"),
        ("session1/anna session2/anna session1/ben", "anna anna ben"),
        ("up/P1 down/P1 up/P2", "P1@up P1@down P2@up"),
        ("P01/S1 P01/S2 P02/up P02/down anna/1 anna/2", "P01 P01 P02 P02 anna anna"),
        ("monday=P1 tuesday=P1 x/1=P2 y/1=P2", "P1 P1 x x"),
        ("P01_run1.xdf=anna P01_run2 P02", "anna anna P02"),
    ],
)
def test_one_persons_files_are_one_participant(tmp_path, files, expected):
    assert owners(tmp_path, files) == expected


@pytest.mark.parametrize(
    "names",
    [
        "P_01 P_02",
        "P1 P10 P11 P100",
        "patient_anna patient_ben",
        "patient_anna patient_ben control_carl control_dora",
        "patient_01 patient_02 control_01 control_02",
        "HC_01 HC_02 PD_01 PD_02 mus01 con01 mus02",
        "1 2 10 11",
        "anna_P300 ben_P300",
        "anna_1 ben_1",
        "EEG_20260301 EEG_20260302",
        "EEG64_anna EEG64_ben",
        "exp01_anna exp01_ben exp02_carl",
        "ID_2026_001 ID_2026_002",
        "José Jose Zoë",
    ],
)
def test_different_names_are_different_people(tmp_path, names):
    assert owners(tmp_path, names) == names


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("a/1=P1 a/2=p1 a/3 b/1=P2", "a a a b"),
        ("m/x=P1 m/y=P2 m/z/1 n/x=P3 P4/x=P4", "P1:m P2:m z:m P3:n P4"),
        ("m/sub-1_run1 m/sub-1_run2 m/sub-2/1 m/listed", "sub-1:m sub-1:m sub-2:m listed:m"),
        ("P1_run1=P1 P1_run2=P2", "P1 P2"),
        ("P2/x=P1 y=P2", "P1 P2"),
        ("sub-listed/x=listed", "sub-listed"),
        (
            "young/P01_up young/P01_down young/P02_up old/P03_up",
            "P01:young@up P01:young@down P02:young@up P03:old@up",
        ),
        (
            "raw/musicians/anna raw/musicians/ben raw/controls/carl",
            "anna:musicians ben:musicians carl:controls",
        ),
        ("anna/P01 ben/P01", "anna ben"),
    ],
)
def test_a_folder_of_people_is_a_group(tmp_path, files, expected):
    assert owners(tmp_path, files, "sub-listed") == expected


@pytest.mark.parametrize(
    ("files", "listed", "expected"),
    [
        ("anna_left anna_right ben_left", "anna ben", "anna@left anna@right ben@left"),
        ("anna_left anna_right ben_left", "anna_left anna_right ben_left", "anna_left anna_right ben_left"),
        ("anna1 anna2 ben1", "Anna Ben", "anna anna ben"),
        ("anna anna_2 ben", "anna ben", "anna anna ben"),
        ("anna_20260301 anna_20260308 ben_20260302", "anna ben", "anna anna ben"),
        ("young_01 young_02 old_01", "young_01 young_02 old_01", "young_01 young_02 old_01"),
        ("drug_P01 placebo_P01 drug_P02", "P01 P02", "P01@drug P01@placebo P02@drug"),
        ("drug/P1 drug/P2 sham/P1 sham/P2", "P1 P2", "P1@drug P2@drug P1@sham P2@sham"),
        ("young/P1 young/P2 old/P1", "young_P1 young_P2 old_P1", "young_P1:young young_P2:young old_P1:old"),
        ("anna/S1 anna/S2 ben/S1 ben/S2", "anna ben", "anna anna ben ben"),
        ("1_left 1_right 2_left", "01 02", "1@left 1@right 2@left"),
        ("S1_anna S1_ben", "S1_anna S1_ben", "S1_anna S1_ben"),
        ("S01_al S01_bo S02_cy S02_di", "al bo cy di", "al bo cy di"),
        ("part1 part2", "part1 part2", "part1 part2"),
        ("day1/x day2/x", "", None),
    ],
)
def test_names_that_settle_nothing_are_refused_until_a_table_does(tmp_path, files, listed, expected):
    with pytest.raises(eegprint.InputError, match=r"one person or of two.*participants\.tsv"):
        owners(tmp_path, files)
    if listed:
        assert owners(tmp_path, files, listed) == expected


def test_a_file_that_cannot_be_read_has_no_say(tmp_path):
    assert owners(tmp_path, "anna anna_x=? P1_eeg P1_log=?") == "anna anna_x P1 P1"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("P2.vhdr P2.eeg P2.vmrk", "P2.vhdr"),
        ("a.bdf a.xdf a-epo.fif", "a.xdf"),
        ("a/x.edf a/report.html a/tables/channels2.csv a/tables/looks.csv .b/x.edf out/x.edf", "x.edf"),
        (
            "dataset_description.json participants.tsv derivatives/sub-1/x.fif stats.csv "
            "sub-1/beh/sub-1_beh.tsv sub-1/eeg/sub-1_task-a_eeg.edf sub-1/ses-2/eeg/sub-1_task-b_eeg.edf "
            "sub-1/eeg/sub-1_task-a_events.tsv",
            "sub-1_task-a_eeg.edf:a sub-1_task-b_eeg.edf:b",
        ),
    ],
)
def test_which_files_are_runs(tmp_path, files, expected):
    assert len(set(owners(tmp_path, files).split())) == 1
    runs, _ = find_runs(tmp_path, tmp_path / "out")
    assert [f"{run.path.name}:{run.task}".rstrip(":") for run in runs] == expected.split()


def write(path, rule, seed):
    rng, symbols = np.random.default_rng(seed), ContextTree(RULES[rule]).sample(130, seed)
    info = mne.create_info(["Fz", "Cz"], 100, "eeg")
    raw = mne.io.RawArray(rng.normal(0, 3e-6, (2, 6400)), info, verbose="error")
    raw.set_annotations(mne.Annotations(2 + 0.45 * np.arange(130), 0, symbols)).save(path, verbose="error")


@pytest.mark.filterwarnings("ignore::eegprint.AnalysisWarning")
def test_files_named_by_condition_are_one_persons_conditions(tmp_path):
    for seed, name in enumerate(["P1_up", "P1_down", "P2_up", "P2_down"]):
        write(tmp_path / f"{name}.fif", name[3:], seed)
    study = eegprint.group(tmp_path, tree=RULES, jobs=1)
    assert study.participants == ["P1", "P2"]
    assert {name: head.participants for name, head in study.results.heads.items()} == {"up": 2, "down": 2}
    assert not any("cannot produce" in one for own in study.results.summaries() for one in own["warnings"])


def test_the_refusal_names_the_files(tmp_path):
    for seed, name in enumerate(["anna", "anna_2"]):
        write(tmp_path / f"{name}.fif", "up", seed)
    assert "anna.fif and anna_2.fif" in refusal("group", tmp_path, "--out", tmp_path / "out", "--jobs", 1)
