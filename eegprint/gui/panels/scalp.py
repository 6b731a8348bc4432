"""Every channel's verdict, evidence or agreement, on the head."""

from collections import Counter

from eegprint.core.palette import VERDICT_COLOURS
from eegprint.core.results import ChannelResult
from eegprint.core.settings import ALPHA
from eegprint.gui import widgets
from eegprint.gui.canvas import Legend
from eegprint.gui.head import Dot, HeadMap
from eegprint.gui.panels.course import evidence
from eegprint.gui.panels.matrix import RAMP
from eegprint.gui.panels.panel import Panel, no_epochs
from eegprint.gui.view import VERDICT_NAMES, View


class ScalpPanel(Panel):
    def __init__(self) -> None:
        explanation = (
            "Each channel's verdict, its evidence for history, or the agreement of its clusters "
            "with the stimulus tree. Click an electrode to open it."
        )
        super().__init__("Scalp", explanation, ("Verdict", "Evidence", "Agreement"))
        self.head, self.legend = HeadMap(), Legend()
        self.fill(widgets.column(self.head, self.legend, spacing=2))

    def present(self, view: View) -> str | None:
        if view.result is None or not (channels := view.result.channels):
            return no_epochs(view)
        electrodes = {
            name: Dot(self._colour(channel), _describe(channel), crossed=bool(channel.problem))
            for name, channel in channels.items()
        }
        self.head.set(electrodes, view.name)
        if self.mode == "Verdict":
            tally = Counter(channel.verdict for channel in channels.values() if channel.looks)
            self.legend.set(
                (f"{name}: {tally[verdict]}", VERDICT_COLOURS[verdict])
                for verdict, name in reversed(VERDICT_NAMES.items())
                if tally[verdict]
            )
        elif self.mode == "Evidence":
            names = {1.0: "History p = 1", ALPHA: f"{ALPHA}", 0.001: "0.001"}
            self.legend.set((name, shade(evidence(p))) for p, name in names.items())
        else:
            self.legend.set(
                (name, shade(n / 2)) for n, name in enumerate(("0: chance", "0.5", "1: the tree"))
            )
        return None

    def _colour(self, channel: ChannelResult) -> str | None:
        if not channel.looks:
            return None
        if self.mode == "Verdict":
            return VERDICT_COLOURS[channel.verdict]
        if self.mode == "Evidence":
            return shade(evidence(channel.looks[-1].p_history))
        return None if channel.agreement is None else shade(channel.agreement)


def shade(share: float) -> str:
    """A colour from dark at 0 to bright at 1."""
    return RAMP.mapToQColor(0.2 + 0.8 * min(max(share, 0.0), 1.0)).name()


def _describe(channel: ChannelResult) -> str:
    return channel.sentence() + ("" if channel.agreement is None else f" Agreement {channel.agreement:.2f}.")
