"""A recording as the `Raw` that every format is written from."""

from dataclasses import replace
from itertools import chain

import mne

from eegprint.core.channels import respell
from eegprint.stream.files import Recording

NOTE = "Note: "
"""Begins a note's annotation, so that a note such as "2" is never taken for a stimulus."""


def exported_raw(recording: Recording) -> mne.io.RawArray:
    notes = [replace(note, label=NOTE + note.label) for note in recording.notes]
    raw = replace(recording, source=lambda: chain(recording.records(), notes)).to_raw()
    stored_bads = recording.settings.bads if recording.settings else ()
    bads = [*raw.info["bads"], *respell(stored_bads, raw.ch_names)]
    raw.info["bads"] = [name for name in raw.ch_names if name in bads]
    raw.rename_channels(one_line)
    old = raw.annotations
    extras = [{name: one_line(str(value)) for name, value in own.items()} for own in old.extras]
    labels = [one_line(label) for label in old.description]
    return raw.set_annotations(mne.Annotations(old.onset, old.duration, labels, old.orig_time, extras=extras))


def one_line(text: str) -> str:
    """Tabs and line breaks would end a field in these formats, so they become spaces."""
    return "".join(character if character.isprintable() else " " for character in text)
