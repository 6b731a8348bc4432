"""The cost of following blinks and states live, and the false alarms of the blink test.

python benchmarks/companions.py --stimuli 600 --participants 200
"""

import time

import click
import numpy as np

from eegprint.core.channels import PUBLISHED_ELECTRODES
from eegprint.core.records import Chunk, Marker, Stimulus
from eegprint.core.settings import ALPHA
from eegprint.pipeline.companions import Companions
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording

LIVE_CHUNK = 32
# The brain follows the context strongly, and the blinks do not.
CASES = {
    "clear blinks": Profile(channels=("Fp1", "Fp2", "Fz", "Pz", "O1"), sfreq=250, blinks_per_minute=15),
    "blinks at the threshold": Profile(
        channels=("Fz", "Cz", "Pz"), sfreq=250, blinks_per_minute=60, strength_uv=10
    ),
}


def share_of_a_core(stimuli: int) -> float:
    channels = (*PUBLISHED_ELECTRODES, *(f"X{n}" for n in range(64 - len(PUBLISHED_ELECTRODES))))
    companions, spent, samples = Companions(), 0.0, 0
    for record in simulated_recording(Profile(channels=channels, sfreq=2048), stimuli):
        pieces = [record]
        if isinstance(record, Chunk):
            parts = [slice(n, n + LIVE_CHUNK) for n in range(0, len(record.stamps), LIVE_CHUNK)]
            pieces = [Chunk(record.data[:, part], record.stamps[part]) for part in parts]
            samples += len(record.stamps)
        start = time.process_time()
        for piece in pieces:
            companions.push(piece)
        spent += time.process_time() - start
    return spent / (samples / 2048)


def blink_p_value(profile: Profile, stimuli: int) -> float | None:
    companions, heard, history = Companions(), [], ""
    for record in simulated_recording(profile, stimuli):
        companions.push(record)
        if isinstance(record, Marker):
            history = (history + record.label)[-3:]
            heard.append(Stimulus(record.time, int(record.label), history))
    finding = companions.blink_finding(heard, 3, profile.seed)
    return finding and finding.p_value


@click.command()
@click.option("--stimuli", default=600)
@click.option("--participants", default=200)
@click.option("--tiny", is_flag=True, help="Only check that it runs.")
def main(stimuli: int, participants: int, tiny: bool) -> None:
    if tiny:
        stimuli, participants = 20, 1
    print(f"64 channels at 2,048 Hz in chunks of {LIVE_CHUNK}: {share_of_a_core(stimuli):.2%} of a core")
    for name, profile in CASES.items():
        found = (blink_p_value(profile.member(n), stimuli) for n in range(participants))
        p_values = np.array([p for p in found if p])
        print(f"False alarms with {name}: {(p_values <= ALPHA).sum()} of {len(p_values)}")


if __name__ == "__main__":
    main()
