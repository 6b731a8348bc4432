"""Do verdicts on spatial components stay calibrated, and do they still find an effect?

Each simulated participant is analysed twice, on 18 electrodes and on the leading components of the same
EEG. Prints the percentage of participants for whom any channel gets a response or history. A false one
must stay within 5%.

    python benchmarks/components_calibration.py [--runs 100] [--stimuli 300] [--components 4]
"""

import argparse
import functools
import itertools

import numpy as np

from eegprint.core.settings import Settings
from eegprint.offline.preprocess.spatial import fit_components
from eegprint.offline.study.parallel import Workers
from eegprint.pipeline.pipeline import run
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording

# The kind of participant, the response's size in microvolts, and what would be a false finding.
CASES = (("none", 0, "either"), ("last-stimulus", 20, "history"), ("context", 3, "neither"))


def one_run(job: tuple[int, int], stimuli: int, n_components: int) -> list[bool]:
    """Whether any channel has a response, and history: for the electrodes and then the components."""
    kind, strength, _ = CASES[job[0]]
    profile = Profile(kind=kind, strength_uv=strength, sfreq=250, seed=job[0]).member(job[1])
    records, settings = list(simulated_recording(profile, stimuli)), Settings(directions=32)
    fit, found = fit_components(records, n_components, settings), []
    for pipeline in (run(records, settings), run(fit.transform(records), fit.settings)):
        verdicts = {channel.verdict for channel in pipeline.finish().results[""].channels.values()}
        found += [bool(verdicts & {"last-stimulus", "history"}), "history" in verdicts]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--stimuli", type=int, default=300)
    parser.add_argument("--components", type=int, default=4)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    options = parser.parse_args()
    if options.tiny:
        options.runs, options.stimuli, options.jobs = 1, 80, 1
    jobs = list(itertools.product(range(len(CASES)), range(options.runs)))
    work = functools.partial(one_run, stimuli=options.stimuli, n_components=options.components)
    counts = np.zeros((len(CASES), 4))
    for (case, _), found in Workers(options.jobs).map(work, jobs):
        counts[case] += found
    print(f"{'':<32}{'electrodes':>20}{'components':>20}")
    print(f"{'participant':<22}{'false':<10}" + f"{'response':>10}{'history':>10}" * 2)
    for (kind, strength, false), row in zip(CASES, 100 * counts / options.runs, strict=True):
        print(f"{f'{kind}, {strength} uV':<22}{false:<10}" + "".join(f"{share:>10.1f}" for share in row))


if __name__ == "__main__":
    main()
