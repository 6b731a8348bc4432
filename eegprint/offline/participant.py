"""One participant's recordings, from their files to a finished pipeline."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, tee
from pathlib import Path
from typing import Any

from tqdm import tqdm

from eegprint.core.errors import NO_MARKERS, InputError
from eegprint.core.records import Acquisition, Chunk, Record
from eegprint.core.settings import Settings
from eegprint.offline.preprocess.spatial import fit_components
from eegprint.pipeline.pipeline import Pipeline
from eegprint.stream.epoching.cleaning import respell
from eegprint.stream.epoching.epoch_file import to_epochs
from eegprint.stream.files import Reading, Recording, open_recordings
from eegprint.stream.files.signals import listing


def analyze_files(
    paths: Sequence[Path],
    changes: Mapping[str, Any],
    reading: Reading | None = None,
    *,
    remove_blinks: bool = False,
    components: int | None = None,
    progress: bool = False,
) -> Pipeline:
    """Several files are several runs. `changes` override the settings stored in the first."""
    recordings = open_recordings(paths, replace(reading or Reading(), labels=changes.get("events", {})))
    if not any(recording.markers for recording in recordings):
        causes = [warning for recording in recordings for warning in recording.warnings]
        raise InputError(" ".join(dict.fromkeys([NO_MARKERS, *causes])))
    recordings[1:] = [_matched(recording, recordings[0]) for recording in recordings[1:]]
    settings = (recordings[0].settings or Settings()).changed(**changes)

    steps: list[str] = []
    cleanings: list[Callable[[Iterable[Record]], Iterator[Record]]] = [iter] * len(recordings)
    if remove_blinks:
        from eegprint.offline.companions.blinks import fit_removal

        removals = [
            fit_removal(recording, bads=settings.bads, seed=settings.seed) for recording in recordings
        ]
        cleanings = [removal.apply for removal in removals]
        steps += dict.fromkeys(removal.sentence for removal in removals)
    runs = list(zip(recordings, cleanings, strict=True))
    spatial = None
    if components:
        cleaned = chain.from_iterable(clean(recording.records()) for recording, clean in runs)
        spatial = fit_components(cleaned, components, settings)
        steps += [spatial.sentence, *spatial.warnings]

    pipeline = Pipeline(spatial.settings if spatial else settings)
    pipeline.steps, pipeline.component_maps = tuple(steps), spatial.maps if spatial else {}
    for recording, clean in runs:
        originals, records = tee(_with_progress(recording) if progress else recording.records())
        analysed = spatial.transform(clean(records)) if spatial else clean(records)
        for record, original in zip(analysed, originals, strict=True):
            pipeline.push(record, original)
        prefix = f"{recording.path.name}: " if len(recordings) > 1 else ""
        pipeline.notes += [prefix + warning for warning in recording.warnings]
    pipeline.finish(progress)
    return pipeline


def _matched(recording: Recording, first: Recording) -> Recording:
    """A later run with its channels spelled as in the first, and notes on how the runs fit together."""

    def respelled(acquisition: Acquisition) -> Acquisition:
        names = dict(zip(acquisition.names, respell(acquisition.names, first.acquisition.names), strict=True))
        return replace(
            acquisition, names=tuple(names.values()), bads=tuple(names[name] for name in acquisition.bads)
        )

    def records() -> Iterator[Record]:
        return (respelled(one) if isinstance(one, Acquisition) else one for one in recording.records())

    acquisition, notes = respelled(recording.acquisition), list(recording.warnings)
    ours, theirs = ([one.names[n] for n in one.picks("eeg")] for one in (acquisition, first.acquisition))
    if absent := [name for name in theirs if name not in ours]:
        notes.append(f"These channels of {first.path.name} are missing from this run: {listing(absent)}.")
    if extra := [name for name in ours if name not in theirs]:
        notes.append(f"These channels are not in {first.path.name}, so they are left out: {listing(extra)}.")
    return replace(recording, acquisition=acquisition, source=records, warnings=notes)


def write_epochs(pipeline: Pipeline, path: Path) -> None:
    epocher = pipeline.epocher
    assert epocher
    epochs = to_epochs(
        pipeline.outcomes, epocher.cleaner.names, epocher.times, epocher.acquisition, pipeline.settings
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    epochs.save(path, verbose="error")


def _with_progress(recording: Recording) -> Iterator[Record]:
    with tqdm(
        desc=recording.path.name,
        total=recording.n_samples,
        unit=" samples",
        unit_scale=True,
        leave=False,
        disable=None,
    ) as bar:
        for record in recording.records():
            bar.update(len(record.stamps) if isinstance(record, Chunk) else 0)
            yield record
