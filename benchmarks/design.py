"""The information of searched designs, and whether `eegprint protocol` asks for the right number of stimuli.

    python -m benchmarks.design search
    python -m benchmarks.design needed --runs 40

`needed` plants, for each question, the effect that the check says a session is just long enough for, and
reports how often the analysis finds it. That should be at least 80%.
"""

import argparse
import tomllib

import numpy as np

from eegprint.core.protocol import Protocol, load_protocol, single_run
from eegprint.core.settings import ALPHA
from eegprint.core.tree import ContextTree
from eegprint.offline.study.design import planned_sequence, question
from eegprint.offline.study.design_search import search_design
from eegprint.offline.study.power.chances import share
from eegprint.offline.study.power.participant import final_looks
from eegprint.offline.study.power.scenario import Scenario
from eegprint.stream.simulator.profile import Profile


def search(participants: int, designs: list[tuple[int, int]]) -> None:
    def per_stimulus(protocol: Protocol) -> np.ndarray:
        found = [
            question(planned_sequence(protocol, f"P{n}"), "prediction", None) for n in range(participants)
        ]
        return np.array([one.information / one.stimuli for one in found])

    published = per_stimulus(load_protocol("published")).mean()
    print(f"published: {published:.3f} squared bits a stimulus, over {participants} participants")
    protocols = {"reversal": load_protocol("reversal")} | {
        f"{symbols} symbols, height {height}": Protocol.of(
            **tomllib.loads(search_design("prediction", symbols, 800, height))
        )
        for symbols, height in designs
    }
    for name, protocol in protocols.items():
        ratios = per_stimulus(protocol) / published
        print(f"{name}: {ratios.mean():.1f} times that ({ratios.min():.1f} to {ratios.max():.1f})")


def needed(
    runs: int, seed: int, factors: list[float], profile: Profile, stimuli: int, only: list[str]
) -> None:
    coin = single_run(ContextTree(dict.fromkeys(["0", "01", "11"], (0.5, 0.5))), stimuli)
    reversal = load_protocol("reversal").changed(
        stimuli_per_run=stimuli // 4, order=["up", "down", "down", "up"]
    )
    # The last number turns the effect into the simulator's strength: 01 and 11 get orthogonal waves.
    cases = [
        (coin, "response", "last-stimulus", 1),
        (coin, "1-0", "last-stimulus", 1),
        (coin, "history", "context", 0.5**0.5),
        (reversal, "prediction", "surprise", 1),
    ]
    for protocol, finding, kind, scale in cases:
        if only and finding not in only:
            continue
        scenario = Scenario.of(protocol, profile.changed(seed=seed), kind=kind, finding=finding)
        asked = question(planned_sequence(protocol), finding, scenario.condition)
        effect = asked.smallest_effect(profile.noise_uv)
        for size in effect * np.array(factors):
            looks = (
                final_looks(scenario.person(n, scale * size), scenario, [scenario.stimuli])
                for n in range(runs)
            )
            found = share(sum(look.p_value <= ALPHA for (look,) in looks), runs)
            print(
                f"{finding}, {scenario.stimuli} stimuli, {size:.2f} {scenario.unit}: "
                f"found in {found.power:.0%} ({found.low:.0%} to {found.high:.0%}) of {runs}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["search", "needed"], help="search, needed or both")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=2, help="0 and 1 were used for tuning")
    parser.add_argument("--stimuli", type=int, default=600)
    parser.add_argument("--factors", type=float, nargs="+", default=[1.0], help="of the effect")
    parser.add_argument("--only", nargs="+", default=[], help="of response, 1-0, history and prediction")
    parser.add_argument("--tiny", action="store_true")
    arguments = parser.parse_args()
    tiny = arguments.tiny
    if "search" in arguments.parts:
        search(
            2 if tiny else 20,
            [(2, 2)] if tiny else [(2, 2), (3, 1), (3, 2), (4, 1), (4, 2), (12, 1), (12, 2)],
        )
    if "needed" in arguments.parts:
        profile = Profile(noise_uv=8, sfreq=250).changed(channels=["Fz", "Pz"] if tiny else None)
        runs, stimuli = (2, 400) if tiny else (arguments.runs, arguments.stimuli)
        needed(runs, arguments.seed, arguments.factors, profile, stimuli, arguments.only)


if __name__ == "__main__":
    main()
