"""The projective distance, kept up to date epoch by epoch."""
