"""Measures how far sound trails its marker, by playing clicks into an input."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from eegprint.core.errors import InputError
from eegprint.core.protocol import Audio
from eegprint.core.records import Marker
from eegprint.stimulus.calibration import Calibration
from eegprint.stimulus.devices import Microphone, Speaker, find_device
from eegprint.stimulus.mixer import Cue, Mixer
from eegprint.stimulus.sounds import clap

INTERVAL = 0.5
EARLIEST = -0.05
"""A click is looked for in one interval that begins this many seconds from its marker."""
MAX_JITTER_MS = 20


@dataclass(frozen=True, eq=False)
class ClickTiming:
    """Sound minus marker, for the clicks that were heard."""

    stamps: np.ndarray
    delays: np.ndarray

    def summary(self) -> dict[str, float]:
        ms = 1000 * self.delays
        figures = {
            "delay_ms": ms.mean(),
            "earliest_ms": ms.min(),
            "latest_ms": ms.max(),
            "jitter_ms": ms.std(ddof=1),
            "worst_ms": np.abs(ms - ms.mean()).max(),
            "drift_ms_per_minute": 60 * np.polyfit(self.stamps - self.stamps[0], ms, 1)[0],
        }
        return {name: round(float(value), 3) for name, value in figures.items()}


def find_clicks(samples: np.ndarray, times: np.ndarray, stamps: np.ndarray) -> ClickTiming:
    """Finds each click's onset in a recording. Too few clicks, or sounds at random times, are an error."""
    times = np.maximum.accumulate(times)
    heard = []
    for stamp in stamps:
        start, end = times.searchsorted([stamp + EARLIEST, stamp + EARLIEST + INTERVAL])
        if (onset := _onset(samples[start:end])) is not None:
            heard.append((stamp, times[start + onset] - stamp))
    if len(heard) < max(3, 0.8 * len(stamps)):
        count = f"Only {len(heard)} of {len(stamps)}" if heard else "No"
        raise InputError(
            f"{count} clicks were heard. Connect the output to the input with a cable or hold the microphone "
            "to the speaker, raise --level, or choose another --input."
        )
    timing = ClickTiming(*np.array(heard).T)
    if (jitter := timing.summary()["jitter_ms"]) > MAX_JITTER_MS:
        raise InputError(
            f"What was heard does not keep time with the clicks (SD {jitter:.0f} ms). "
            "Try again in a quiet room, with a wired device."
        )
    return timing


def calibrate(
    audio: Audio, input_words: str | None, clicks: int, advance: Callable[[int], object]
) -> Calibration:
    """Plays clicks just as the presenter plays stimuli. `advance` is told how many more are done."""
    output, source = find_device(audio.device, "output"), find_device(input_words, "input")
    mixer = Mixer(output.rate, INTERVAL)
    sound = clap(output.rate, strong=True) * 10 ** (audio.level_db / 20)
    markers: list[Marker] = []
    with closing(Microphone(source)) as microphone, closing(Speaker(output, audio.latency, mixer)) as speaker:
        microphone.check_times()
        first, step = mixer.frame + output.rate, round(INTERVAL * output.rate)
        mixer.play(Cue(first + n * step, sound, Marker(0.0, "click")) for n in range(clicks))
        while not mixer.idle:
            if not speaker.step():
                raise InputError(f"The sound device '{output.name}' has stopped. Plug it in and try again.")
            heard = mixer.heard()
            markers += heard
            advance(len(heard))
            time.sleep(0.1)
        time.sleep(INTERVAL)
    stamps = np.array([marker.time for marker in markers if not marker.fault])
    if len(stamps) < 0.8 * clicks:
        raise InputError("The sound kept breaking up. Close other programs, or raise audio.latency.")
    timing = find_clicks(*microphone.recording(), stamps)
    return Calibration(
        output=output.name,
        input=source.name,
        rate=output.rate,
        latency=audio.latency,
        measured=datetime.now(UTC).isoformat(timespec="seconds"),
        clicks=clicks,
        clicks_heard=len(timing.delays),
        **timing.summary(),  # type: ignore[arg-type]
    )


def _onset(window: np.ndarray) -> int | None:
    if not window.size:
        return None
    size = np.abs(window - np.median(window))
    # A click fills a small part of the window, so the median measures the noise: 0.67 of its SD.
    floor = max(10 * np.median(size), 1e-4)
    if size.max() < 2 * floor:
        return None
    return int(np.argmax(size >= max(floor, 0.2 * size.max())))
