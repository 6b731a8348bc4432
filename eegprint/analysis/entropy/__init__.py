"""Entropy rates of symbol sequences and spike trains, after Gao, Kontoyiannis and Bienenstock."""

from eegprint.analysis.entropy.weighting import ctw

__all__ = ["ctw"]
