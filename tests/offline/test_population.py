import json
import warnings

import mne
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import signal

import eegprint
from eegprint.analysis.evidence.leak import NEIGHBOURS
from eegprint.core.tree import built_in
from eegprint.core.waves import Leak, Wave
from eegprint.offline.study import population
from eegprint.offline.study.members import Member
from eegprint.offline.study.roster import read_roster
from eegprint.offline.study.summaries import summarise_finding

SFREQ = 100
TIMES = np.arange(40) / SFREQ
BUMP = np.exp(-0.5 * ((TIMES - 0.2) / 0.04) ** 2)
NAMES = ("Fz", "Cz", "Pz")


def recording(seed, size_uv):
    rng, symbols = np.random.default_rng(seed), built_in("ternary").sample(200, seed)
    onsets, data = 300 + 45 * np.arange(200), rng.normal(0, 4, (3, 9700))
    for onset in onsets[1:][(symbols[:-1] == 2) & (symbols[1:] == 1)]:
        data[0, onset : onset + 40] += size_uv * BUMP
    raw = mne.io.RawArray(1e-6 * data, mne.create_info(list(NAMES), SFREQ, "eeg"), verbose="error")
    return raw.set_annotations(mne.Annotations(onsets / SFREQ, 0, symbols.astype(str)))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Five musicians with a wave of 8 µV and five others with 2 µV, beside a cropped copy and a note."""
    folder = tmp_path_factory.mktemp("study")
    rows = ["participant_id\tGroup\tage"]
    for n in range(10):
        recording(n, 8 if n < 5 else 2).save(folder / f"P{n}_raw.fif", verbose="error")
        rows.append(f"sub-P{n}\t{'<musicians>' if n < 5 else 'others'}\t{20 + 7 * n % 5}")
    recording(0, 8).crop(10).save(folder / "export_raw.fif", verbose="error")
    (folder / "participants.tsv").write_text("\n".join(rows))
    (folder / "P3.unknown").touch()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", eegprint.AnalysisWarning)
        found = eegprint.group(folder, contrasts="21-11", covariates="age", jobs=1, directions=8)
    return found, [str(one.message) for one in caught]


def test_the_population_and_its_groups(study):
    found = json.loads(json.dumps(study[0].to_dict(), allow_nan=False))
    mean = found["contrasts"]["21-11"]
    assert (mean["p_value"] < 0.05, mean["channel"], mean["participants"]) == (True, "Fz", 10)
    assert mean["size_uv"] == pytest.approx(5, abs=1)
    assert np.mean(list(mean["values_uv"].values())) == pytest.approx(mean["size_uv"])
    assert mean["prevalence"]["found"] >= 5
    assert found["head"]["verdict"] == "history"
    assert found["prediction"]["finding"] == "not-testable"
    groups, age = found["group_differences"][0], found["covariates"][0]
    assert (groups["compared"], groups["finding"]) == (["<musicians>", "others"], "difference")
    assert groups["size_uv"] == pytest.approx(6, abs=2)
    assert age["finding"] == "no-evidence"


def test_the_same_samples_count_once_and_every_file_is_listed(study):
    found, caveats = study
    assert found.participants == [f"P{n}" for n in range(10)]
    assert any("export_raw.fif holds the same samples as P0_raw.fif" in one for one in caveats)
    assert found.to_dict()["other_files"] == ["P3.unknown"]


def test_a_study_prints_tabulates_draws_and_saves(study, tmp_path):
    found = study[0]
    assert len(repr(found)) < 3000 and "21-11" in repr(found)
    assert "<musicians>" not in found._repr_html_()
    assert len(found.to_data_frame("values").query("measure == '21-11' and question == 'mean'")) == 10
    evoked = found.to_evoked("21-11")
    assert (evoked.get_peak()[0], evoked.nave, bool(evoked.get_montage())) == ("Fz", 10, True)
    ax = Figure().subplots()
    assert found.plot(ax=ax) is ax.figure and ax.get_title("left") == "21-11"
    with pytest.raises(eegprint.InputError, match="Not testable"):
        found.plot("prediction")
    page = found.save(tmp_path).read_text(encoding="utf-8")
    assert "<musicians>" not in page
    assert all(text in page for text in ("Groups compared", "random effect", "beside age", "P3.unknown"))
    assert "{21-11}" in (tmp_path / "tables" / "effects.csv").read_text(encoding="utf-8")


def member(n, sizes, epochs=400, stopped=None, leak=None, noise_uv=0.3, shape=BUMP):
    rng, conditions = np.random.default_rng(n), {}
    for condition, size in sizes.items():
        values = 1e-6 * (rng.normal(0, noise_uv, (3, 40)) + np.outer([size, 0, 0], shape))
        wave = Wave(NAMES, TIMES, values, values, (0, 0), (0, 0), (), leak)
        conditions[condition] = {"contrasts": {"2-1": summarise_finding(0.5, wave, "", epochs)}}
    return Member(str(n), [], conditions, False, stopped=stopped)


def effects(members, question, groups=(), covariates=()):
    found = population.effects(members, dict(groups), dict(covariates), 0)
    return [one for one in found if one.question == question and one.measure == "2-1"]


def test_conditions_are_compared_within_people():
    (paired,) = effects([member(n, {"a": 5 * n + 1, "b": 5 * n}) for n in range(8)], "conditions")
    assert paired.found and paired.wave.size_uv == pytest.approx(1, abs=0.4)


def test_a_group_of_one_a_missing_covariate_and_a_confounded_one_are_no_findings():
    members = [member(n, {"": 50 * (n < 4)}) for n in range(8)]
    halves = {str(n): "ab"[n < 4] for n in range(8)}
    for groups, covariates, message in (
        ({str(n): "ab"[n < 1] for n in range(8)}, {}, "and b has 1"),
        (halves, {"age": {str(n): float(n) for n in range(7)}}, "'age' has no value for 7"),
        (halves, {"site": halves}, "from the covariates"),
    ):
        (compared,) = effects(members, "groups", groups, covariates)
        assert compared.finding == "not-testable" and message in compared.note
    assert effects(members[:1], "mean")[0].finding == "not-testable"


def test_sizes_allow_for_sessions_that_stopped_once_they_looked_large():
    rng, members, own_sizes = np.random.default_rng(0), [], []
    for n in range(600):
        means = np.cumsum(rng.normal(1, 4, 100)) / np.arange(1, 101)
        stop = next((n for n in range(9, 100, 10) if means[n] * np.sqrt(n + 1) / 4 > 2), 99)
        members.append(
            member(n, {"": means[stop]}, stop + 1, "prediction" if stop < 99 else None, noise_uv=0.01)
        )
        own_sizes.append(means[stop])
    assert np.mean(own_sizes) > 1.25
    assert effects(members, "mean")[0].wave.size_uv == pytest.approx(1, abs=0.08)


def test_a_leak_that_everyone_shares_is_no_finding():
    sources = np.zeros((3, len(NEIGHBOURS), 40))
    sources[0, NEIGHBOURS.index(1)] = 10e-6 * np.roll(BUMP, 5)
    leak = Leak(sources, 1.0, True)
    alone = np.zeros(400)
    alone[180:220] = 1e6 * sources[0].sum(axis=0)
    spread = signal.sosfiltfilt(signal.butter(4, 1, "highpass", fs=SFREQ, output="sos"), alone)[225:265]
    assert effects([member(n, {"": 1}, shape=spread) for n in range(16)], "mean")[0].found
    (mean,) = effects([member(n, {"": 1}, shape=spread, leak=leak) for n in range(16)], "mean")
    assert not mean.found and mean.wave.interval_uv[0] < 0 < mean.wave.interval_uv[1]


def test_a_table_of_participants_as_a_spreadsheet_saves_it(tmp_path):
    text = "\ufeffParticipant ID;Group;Age\r\n1;Control ;24,5\r\n2;control.;n/a\r\n;;\r\n3;None;31\r\n"
    (tmp_path / "participants.csv").write_text(text, encoding="utf-8", newline="")
    roster = read_roster(tmp_path, covariates=["age"])
    assert roster.groups == {"1": "Control", "2": "Control", "3": "None"}
    assert roster.covariates == {"Age": {"1": 24.5, "3": 31}}
    with pytest.raises(eegprint.InputError, match="no column 'sex'"):
        read_roster(tmp_path, "sex")
