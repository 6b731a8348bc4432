"""How many stimuli and participants an effect needs, by simulation through the real analysis."""

from eegprint.offline.study.power.estimating import power
from eegprint.offline.study.power.result import PowerResult

__all__ = ["PowerResult", "power"]
