"""Finds the blinks among channels or independent components, and takes their component out."""
