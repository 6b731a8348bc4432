"""Whether the timing of blinks, or of any events, tells which kind of trial they came from."""

from eegprint.offline.companions.decode.decoding import DecodeResult, decode, decode_distances
from eegprint.offline.companions.decode.result import Decoding

__all__ = ["DecodeResult", "Decoding", "decode", "decode_distances"]
