"""Whether the EEG depends on the stimuli, and on which."""
