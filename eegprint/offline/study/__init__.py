"""A study: a folder of participants, each analysed once, and the tests of the group."""

from eegprint.offline.study.combining import analyze_group, combine
from eegprint.offline.study.members import Member, summarise
from eegprint.offline.study.result import GroupElectrode, Study

__all__ = ["GroupElectrode", "Member", "Study", "analyze_group", "combine", "summarise"]
