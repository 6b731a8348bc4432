"""Entropy rates of a sequence, of a set of spike trains, or of a recording's stimuli."""

from eegprint.offline.companions.entropy.estimating import EntropyResult, entropy

__all__ = ["EntropyResult", "entropy"]
