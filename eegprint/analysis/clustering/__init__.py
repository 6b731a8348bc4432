"""Which strings the EEG does not tell apart."""
