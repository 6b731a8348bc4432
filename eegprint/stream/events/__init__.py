"""From triggers and markers to stimuli with their histories."""
