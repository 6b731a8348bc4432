"""Whether responses follow the stimuli's probabilities, by which model, and how that grows."""
