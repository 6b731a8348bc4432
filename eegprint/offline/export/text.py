"""Tabs and line breaks would end a field in the exported formats, so they become spaces."""

import mne


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def on_one_line(annotations: mne.Annotations) -> mne.Annotations:
    extras = [
        {one_line(name): one_line(value) if isinstance(value, str) else value for name, value in own.items()}
        for own in annotations.extras
    ]
    labels = [one_line(label) for label in annotations.description]
    return mne.Annotations(
        annotations.onset, annotations.duration, labels, annotations.orig_time, extras=extras
    )
