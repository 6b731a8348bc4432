"""A difference wave as a drawing."""

from matplotlib.axes import Axes

from eegprint.core.channels import positions
from eegprint.core.palette import CLUSTER_COLOURS
from eegprint.core.waves import Wave
from eegprint.offline.figures import FAINT, INK, MUTED, head_map, style

COLOUR = CLUSTER_COLOURS[0]


@style()
def draw_wave(wave: Wave, ax: Axes, found: bool, unit: str = "µV") -> None:
    """The wave and its band at the clearest channel, over the others. The stretch of a finding is shaded."""
    times, row = 1000 * wave.times, wave.peak[0]
    values, band = 1e6 * wave.values[row], 1e6 * wave.band[row]
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.plot(times, 1e6 * wave.values.T, color=FAINT, linewidth=0.5, zorder=1)
    ax.fill_between(times, values - band, values + band, color=COLOUR, alpha=0.2, linewidth=0)
    ax.plot(times, values, color=COLOUR, label=f"{wave.channel}, with its 95% band")
    if found:
        ax.axvspan(*wave.stretch_ms, color=CLUSTER_COLOURS[1], alpha=0.15, linewidth=0, zorder=0)
        ax.plot(wave.peak_ms, wave.size_uv, "o", color=INK, markersize=4)
    ax.set(xlim=(times[0], times[-1]), xlabel="Time after the stimulus (ms)", ylabel=unit)
    ax.legend(loc="upper left")


@style()
def draw_scalp(wave: Wave, ax: Axes, unit: str = "µV") -> None:
    """Each electrode's mean over the wave's stretch. Electrodes of unknown position are left out."""
    sizes = wave.scalp_uv
    if len(positions(sizes)) < 2:
        ax.set_axis_off()
        return
    top = max(map(abs, sizes.values())) or 1
    discs = head_map(ax, sizes, cmap="RdBu_r", vmin=-top, vmax=top)
    ax.figure.colorbar(discs, cax=ax.inset_axes((1.02, 0.2, 0.04, 0.6)), label=unit)
    ax.set_title("{} to {} ms".format(*wave.stretch_ms), loc="center")
