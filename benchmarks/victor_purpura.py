"""Victor-Purpura distances for the music study's job, beside Elephant where it is installed.

Elephant is no dependency. Install it in an environment of its own and give that one's Python:

    python benchmarks/victor_purpura.py --peer ENVIRONMENT/bin/python
"""

import json
import subprocess
import time

import click
import numpy as np

from eegprint import victor_purpura

ELEPHANT = """
import json, sys, time
import neo, quantities
from elephant.spike_train_dissimilarity import victor_purpura_distance

times, costs = json.load(sys.stdin)
trains = [neo.SpikeTrain(train, units="s", t_stop=29) for train in times]
start = time.process_time()
found = [victor_purpura_distance(trains, q * quantities.Hz).tolist() for q in costs]
json.dump([time.process_time() - start, found], sys.stdout)
"""


@click.command()
@click.option("--trains", default=44)
@click.option("--events", default=7, help="The mean number in a train.")
@click.option("--peer", metavar="PYTHON", help="A Python that has Elephant.")
@click.option("--tiny", is_flag=True, help="Only check that it runs.")
def main(trains: int, events: int, peer: str | None, tiny: bool) -> None:
    trains = 4 if tiny else trains
    rng = np.random.default_rng(0)
    times = [np.sort(rng.uniform(0, 28, rng.poisson(events))).tolist() for _ in range(trains)]
    costs = [np.inf, *(1 / (0.6 * np.arange(1, 47))).tolist(), 0.0]
    distances = victor_purpura(times, costs)

    start = time.process_time()
    for _ in range(100):
        victor_purpura(times, costs)
    together = (time.process_time() - start) / 100
    start = time.process_time()
    for q in costs * 10:
        victor_purpura(times, q)
    apart = (time.process_time() - start) / 10
    print(f"{trains} trains, {len(costs)} values of q, CPU time")
    print(f"eegprint: {1000 * together:.2f} ms in one call, {1000 * apart:.1f} ms in a call for each q")
    if peer:
        answer = subprocess.check_output([peer, "-c", ELEPHANT], input=json.dumps([times, costs]), text=True)
        seconds, theirs = json.loads(answer)
        print(
            f"Elephant: {seconds:.1f} s, {seconds / together:,.0f} and {seconds / apart:,.0f} times as long"
        )
        print(f"Largest difference at finite q: {np.abs(distances - theirs)[1:].max():.1e}")


if __name__ == "__main__":
    main()
