from eegprint.analysis.evidence.features import BLOCK as BLOCK
