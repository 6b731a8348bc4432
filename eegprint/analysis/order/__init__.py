"""The Markov order of a sequence of clusters or symbols."""
