"""How often the clusters are exactly the contexts, for the paper's generators on a cap, with k from the data.

python benchmarks/cap_tables.py [--runs 50] [--channels 18] [--stimuli 300] [--tiny]

Every electrode has the participant's one set of parameters, and noise of its own.
"""

import argparse
import warnings

import numpy as np
from real_eeg import FIRST_SEED, share_text

import eegprint
from eegprint.core.tree import built_in
from eegprint.offline.study.reproduce import TABLES, are_contexts
from eegprint.stream.simulator.paper import SAMPLES, paper_epochs


def one_run(table: int, n_channels: int, n_stimuli: int, seed: int) -> tuple[bool, bool]:
    """Whether the head's partition is exact, and whether its order is 1."""
    chain, generator = TABLES[table]
    tree, rng = built_in(chain), np.random.default_rng([seed, table])
    symbols = tree.sample(n_stimuli, rng)
    repeated = paper_epochs(generator, tree, np.tile(symbols, n_channels), rng)
    epochs = repeated.reshape(n_channels, n_stimuli, SAMPLES).swapaxes(0, 1)
    head = eegprint.analyze(epochs, symbols, sfreq=SAMPLES).to_dict()["head"]
    return are_contexts(head["clusters"], tree), head["order"] == 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--channels", type=int, default=18)
    parser.add_argument("--stimuli", type=int, default=300)
    parser.add_argument("--seed", type=int, default=FIRST_SEED)
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    runs, size = (1, (2, 60)) if options.tiny else (options.runs, (options.channels, options.stimuli))
    for table, (chain, generator) in TABLES.items():
        exact, first = np.sum([one_run(table, *size, options.seed + n) for n in range(runs)], axis=0).tolist()
        print(
            f"{table}: {chain:<11}{generator:<15}exact{share_text(exact, runs)}",
            f" order 1{share_text(first, runs)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
