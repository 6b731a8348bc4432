"""From samples and stimuli to cleaned epochs."""
