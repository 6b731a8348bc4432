"""The findings in a few lines of text, for a terminal or a script."""

from eegprint.core.results import Result, Snapshot


def summary(snapshot: Snapshot) -> str:
    """The findings as text for a terminal."""
    return "\n\n".join(_condition_summary(name, result) for name, result in snapshot.results.items())


def _condition_summary(condition: str, result: Result) -> str:
    dropped = "".join(f", {n} dropped ({reason})" for reason, n in result.dropped.items())
    title = ("SIMULATED DATA. " if result.simulated else "") + (f"{condition}: " if condition else "")
    lines = [f"{title}{sum(result.stimuli.values())} stimuli, {result.used} epochs used{dropped}."]
    width = max(map(len, result.channels), default=0)
    for name, channel in result.channels.items():
        lines.append(f"  {name:<{width}}  {channel.verdict:<17}  {channel.sentence()}")
        if channel.order is not None:
            clusters = " | ".join(" ".join(cluster) for cluster in channel.clusters)
            lines.append(f"  {'':<{width}}  {f'order {channel.order}':<17}  {clusters}")
    return "\n".join([*lines, *(f"Note: {warning}" for warning in (*result.steps, *result.warnings))])
