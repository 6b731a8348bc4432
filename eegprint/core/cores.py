"""How many cores this process may use."""


def n_cores() -> int:
    """It heeds a container's or a scheduler's limit."""
    import joblib  # slow to import, and most analyses never ask

    return int(joblib.cpu_count())
