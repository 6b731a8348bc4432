"""Distances between trains of events, and what can be decoded from them."""
