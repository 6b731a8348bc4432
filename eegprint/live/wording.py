"""What a session tells the experimenter about its streams, and when it gives up on them."""

from eegprint.core.channels import listing
from eegprint.live.job import RecorderState

SLOW_START_SECONDS = 5.0


def missing_eeg(inputs: RecorderState, plays: bool) -> str:
    eeg = inputs.eeg
    if eeg.samples:
        paused = "The sound is paused, and the" if plays else "The"
        return f"The EEG has stopped. {paused} gap is recorded. {eeg.trouble or 'Check the amplifier.'}"
    if eeg.stream and inputs.seconds > SLOW_START_SECONDS:
        return f"The stream '{eeg.stream.name}' has sent no EEG. Start the amplifier."
    return eeg.trouble or "Waiting for the EEG."


def missing_others(inputs: RecorderState) -> str:
    """Of the responses and further streams that have not been found yet."""
    for other in inputs.others:
        if other.stream is None:
            cause = other.trouble or "Looking for it."
            return f"A stream that is named in record or responses is missing. {cause}"
    return ""


def unrecorded(inputs: RecorderState) -> str:
    if not inputs.unrecorded:
        return ""
    return f"These LSL streams are not recorded: {listing(inputs.unrecorded)}. Name any with --record."


def vain_start(inputs: RecorderState, patience: float, plays: bool) -> str | None:
    """Why a session that nobody attends cannot begin, once it has waited long enough."""
    if not inputs.eeg.samples:
        return missing_eeg(inputs, plays) if inputs.quiet > patience else None
    if inputs.seconds <= patience:
        return None
    if plays:
        return missing_others(inputs) or None
    if inputs.markers.stream or inputs.has_triggers:
        return None
    return (
        f"No markers, and the EEG has no trigger channel. {inputs.markers.trouble} --wait gives it more time."
    )
