"""A recording as the `Raw` that every format is written from."""

import mne

from eegprint.stream.files import Recording


def exported_raw(recording: Recording) -> mne.io.RawArray:
    raw = recording.to_raw(montage=False).rename_channels(_one_line)
    old = raw.annotations
    extras = [
        {
            _one_line(name): _one_line(value) if isinstance(value, str) else value
            for name, value in own.items()
        }
        for own in old.extras
    ]
    labels = [_one_line(label) for label in old.description]
    return raw.set_annotations(mne.Annotations(old.onset, old.duration, labels, old.orig_time, extras=extras))


def _one_line(text: str) -> str:
    """Tabs and line breaks would end a field in these formats, so they become spaces."""
    return "".join(character if character.isprintable() else " " for character in text)
