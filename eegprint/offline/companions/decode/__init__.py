"""Whether the timing of blinks, or of any events, tells which kind of trial they came from."""

from eegprint.offline.companions.decode.decoding import decode, decode_distances
from eegprint.offline.companions.decode.result import DecodeResult, Decoding

__all__ = ["DecodeResult", "Decoding", "decode", "decode_distances"]
