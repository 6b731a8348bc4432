"""Studies: a folder of participants, the power of a planned one, and the published simulations."""
