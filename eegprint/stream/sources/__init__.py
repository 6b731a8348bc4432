"""Live amplifiers and marker streams."""
