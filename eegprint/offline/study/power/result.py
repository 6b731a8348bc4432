"""What `eegprint.power` returns."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from eegprint.core.api import public
from eegprint.core.errors import InputError
from eegprint.offline.study.power.table import PowerTable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class PowerResult(PowerTable):
    """The simulated chance of a finding, by strength, stimuli and participants."""

    def __repr__(self) -> str:
        size, longest = self.values("participants")[0], self.scenario.stimuli
        needs = ", ".join(
            f"{self.stimuli_needed(strength, size) or f'over {longest}'} at {strength:g} {self.scenario.unit}"
            for strength in self.values("strength_uv")
        )
        who = "one participant" if size == 1 else f"{size} participants"
        return (
            f"<PowerResult, simulated | stimuli to find {self.sought} in {who} ({self.target:.0%}): {needs}>"
        )

    def to_data_frame(self) -> "pd.DataFrame":
        """A row for each strength, number of stimuli and number of participants."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.cells))

    @public
    def plot(self, strength_uv: float | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Draws the chance of the finding against the stimuli, with a line for each size of group.

        Parameters
        ----------
        strength_uv : float
            One of the simulated strengths. By default all are drawn, or into `ax` the weakest.
        ax : matplotlib.axes.Axes
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.figure.Figure
            The new figure, or the one that holds `ax`.
        """
        from eegprint.offline.figures import figure_of
        from eegprint.offline.study.power.report import draw_power, power_figure

        strengths = self.values("strength_uv")
        if strength_uv is not None:
            if strength_uv not in strengths:
                raise InputError(f"The simulated strengths are {', '.join(f'{one:g}' for one in strengths)}.")
            strengths = [strength_uv]
        if ax is None:
            return power_figure(self, strengths)
        draw_power(self, strengths[0], ax)
        ax.legend(title="Participants")
        return figure_of(ax)

    @public
    def save(self, folder: str | PathLike) -> Path:
        """Writes report.html, figures/power.svg and tables/power.csv, and returns the page's path.

        Nothing is overwritten: if the folder holds a report, this one goes into report-2 inside it.
        """
        from eegprint.offline.study.power.report import write_power_report

        return write_power_report(self, Path(folder))
