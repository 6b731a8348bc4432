"""ActiView's wire format: frames of one 24-bit value a channel, Status last, with no header."""

import numpy as np

from eegprint.core.channels import biosemi_labels
from eegprint.core.errors import InputError
from eegprint.stream.xdf.format import Channel

MAX_CHANNELS = 313
MICROVOLTS_PER_COUNT = 1 / 32
STEADY_BITS = 0xAE0000
"""The speed mode and the model, which cannot change while an amplifier runs."""
SIMULATED_BITS = 0xAA0000
"""Speed mode 13, which no amplifier has. The simulator shows it."""

_CAP_SIZES = (8, 16, 32, 64, 128, 160, 256)
_EXTERNAL = [Channel(f"EX{n}", "microvolts", "EXG") for n in range(1, 9)]


def decode(frames: bytes, n_channels: int) -> np.ndarray:
    """Signed counts, samples by channels."""
    triples = np.frombuffer(frames, np.uint8).reshape(-1, n_channels, 3)
    padded = np.zeros((len(triples), n_channels, 4), np.uint8)
    padded[..., 1:] = triples
    return padded.view("<i4")[..., 0] >> 8


def scaled(counts: np.ndarray) -> np.ndarray:
    """Microvolts, and the Status word as it is. float32 holds both exactly."""
    values = counts.astype(np.float32)
    values[:, :-1] *= MICROVOLTS_PER_COUNT
    return values


def channels(n_channels: int) -> tuple[Channel, ...]:
    """The cap comes first, then any of EX (8), sensors (7), Jazz (9) and analog box (32), then Status."""
    signals = n_channels - 1
    extras = next((n for n in (0, 8, 15, 7, 40, 47, 17, 24, 56) if signals - n in _CAP_SIZES), 0)
    external = _EXTERNAL if extras >= 8 else []
    others = [Channel(f"AUX{n + 1}", "microvolts", "AUX") for n in range(extras - len(external))]
    cap = [Channel(label, "microvolts", "EEG") for label in biosemi_labels(signals - extras)]
    return (*cap, *external, *others, Channel("Status", "", "Trigger"))


def check_count(received: bytes, n_channels: int) -> None:
    """With a wrong count the channels rotate, so the last is no Status word."""
    words = decode(received[: len(received) // 3 * 3], 1)[:, 0]
    if _is_status(words[n_channels - 1 :: n_channels]):
        return
    fits = [n for n in range(2, MAX_CHANNELS + 1) if len(words) >= 20 * n and _is_status(words[n - 1 :: n])]
    advice = (
        f"It seems to send {fits[0]}: give --n-channels {fits[0]}."
        if fits
        else "Tick 'Add Trigger/Status channel' in its TCP tab, and count Status in --n-channels."
    )
    raise InputError(f"ActiView does not send {n_channels} channels with Status last. {advice}")


def _is_status(words: np.ndarray) -> bool:
    changes = words[1:] ^ words[:-1]
    return len(words) > 1 and not (changes & STEADY_BITS).any() and bool(np.mean(changes != 0) < 0.3)
