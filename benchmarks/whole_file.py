"""`eegprint analyze` beside the MNE script that a user would write instead, each as a whole process.

python benchmarks/whole_file.py [--repeats 5]

The script (mne_script.py) makes one cluster test. eegprint makes all its default findings, and the files
have an effect of history at every electrode, which is its slowest case.
"""

import tempfile
from functools import partial
from pathlib import Path

import click
import mne
import numpy as np
from stopwatch import python, timed

from eegprint.core.tree import built_in

SIZES = {"small": (8, 250, 300), "large": (64, 2048, 800)}
"""Channels, samples a second, and stimuli."""
INTERVAL, MARGIN = 0.45, 5
SCRIPT = Path(__file__).with_name("mne_script.py")


def write_fif(path: Path, n_channels: int, sfreq: int, n_stimuli: int) -> None:
    """White noise of 10 µV, and a bump of about 2 µV whose map follows the last two stimuli."""
    rng, symbols = np.random.default_rng(0), built_in("ternary").sample(n_stimuli)
    onsets = MARGIN + INTERVAL * np.arange(n_stimuli)
    volts = rng.normal(scale=10e-6, size=(n_channels, round((onsets[-1] + MARGIN) * sfreq)))
    maps, bump = rng.normal(scale=2e-6, size=(3, 3, n_channels)), np.hanning(sfreq // 4)
    for onset, previous, symbol in zip(onsets[1:], symbols, symbols[1:], strict=False):
        volts[:, round(onset * sfreq) :][:, : len(bump)] += np.outer(maps[previous, symbol], bump)
    cap = mne.channels.make_standard_montage("biosemi64").ch_names
    raw = mne.io.RawArray(volts, mne.create_info(cap[:: len(cap) // n_channels], sfreq, "eeg"))
    raw.set_annotations(mne.Annotations(onsets, 0, list(map(str, symbols))))
    raw.save(path, overwrite=True)


@click.command(help=__doc__)
@click.option("--repeats", default=5)
@click.option("--tiny", is_flag=True, help="Only check that it runs.")
def main(repeats: int, tiny: bool) -> None:
    mne.set_log_level("error")
    sizes, repeats = ({"tiny": (8, 250, 60)}, 1) if tiny else (SIZES, repeats)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rhythm_raw.fif")
        rivals = partial(python, "-m", "eegprint", "analyze", path, "--json"), partial(python, SCRIPT, path)
        for name, size in sizes.items():
            write_fif(path, *size)
            runs = np.array([[timed(rival) for rival in rivals] for _ in range(repeats)])
            (ours, our_cpu), (theirs, their_cpu) = np.median(runs, axis=0)
            ratios = runs[:, 1, 0] / runs[:, 0, 0]
            click.echo(
                f"{name}: eegprint {ours:.2f} s ({our_cpu:.2f} of CPU), "
                f"MNE {theirs:.2f} s ({their_cpu:.2f}). "
                f"Median {np.median(ratios):.2f} times as fast ({ratios.min():.2f} to {ratios.max():.2f})."
            )


if __name__ == "__main__":
    main()
