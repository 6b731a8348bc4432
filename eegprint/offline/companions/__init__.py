"""The companion methods, on whole files."""
