"""Every channel's verdict, effect or agreement, on the head."""

from collections import Counter

from eegprint.core.palette import VERDICT_COLOURS
from eegprint.core.results import ChannelResult
from eegprint.gui import widgets
from eegprint.gui.canvas import Legend
from eegprint.gui.head import Dot, HeadMap
from eegprint.gui.panels.matrix import RAMP
from eegprint.gui.panels.panel import Panel, no_epochs
from eegprint.gui.view import ONLY_PREDICTION, VERDICT_NAMES, View

_LEAST_TOP = 0.5
"""The scale of effects reaches at least this far, so that noise stays dark."""


class ScalpPanel(Panel):
    def __init__(self) -> None:
        explanation = (
            "Each channel's verdict, the size of the effect that the head's verdict names, or the agreement "
            "of its clusters with the stimulus tree. Click an electrode to open it, and again to go back to "
            "the whole head."
        )
        super().__init__("Scalp", explanation, ("Verdict", "Effect", "Agreement"))
        self.head, self.legend = HeadMap(), Legend()
        self.fill(widgets.column(self.head, self.legend, spacing=2))

    def present(self, view: View) -> str | None:
        if view.result is None or not (channels := view.result.channels):
            return no_epochs(view)
        judged = {name: channel for name, channel in channels.items() if channel.looks}
        if self.mode == "Verdict":
            colours = self._verdicts(judged)
        elif self.mode == "Effect":
            colours = self._effects(judged, view.result.head.verdict == "history")
        else:
            colours = self._agreements(judged)
        tested = {
            name: Dot(colours.get(name), _describe(channel), crossed=bool(channel.problem))
            for name, channel in channels.items()
        }
        self.head.set(untested(view) | tested, view.name, regions=view.result.settings.regions)
        self.footnote.setText((view.caution or ONLY_PREDICTION) if self.mode == "Agreement" else "")
        return None

    def _verdicts(self, channels: dict[str, ChannelResult]) -> dict[str, str]:
        tally = Counter(channel.verdict for channel in channels.values())
        self.legend.set(
            (f"{name}: {tally[verdict]}", VERDICT_COLOURS[verdict])
            for verdict, name in reversed(VERDICT_NAMES.items())
            if tally[verdict]
        )
        return {name: VERDICT_COLOURS[channel.verdict] for name, channel in channels.items()}

    def _effects(self, channels: dict[str, ChannelResult], of_history: bool) -> dict[str, str]:
        looks = {name: channel.looks[-1] for name, channel in channels.items()}
        sizes = {
            name: one.history_effect if of_history else one.response_effect for name, one in looks.items()
        }
        top = max([_LEAST_TOP, *sizes.values()])
        names = ("0 (history)" if of_history else "0 (difference)", f"{top / 2:.2f}", f"{top:.2f}")
        self.legend.set((name, shade(n / 2)) for n, name in enumerate(names))
        return {name: shade(size / top) for name, size in sizes.items()}

    def _agreements(self, channels: dict[str, ChannelResult]) -> dict[str, str]:
        self.legend.set((name, shade(n / 2)) for n, name in enumerate(("0: chance", "0.5", "1: the tree")))
        return {name: shade(one.agreement) for name, one in channels.items() if one.agreement is not None}


def untested(view: View) -> dict[str, Dot]:
    """The whole cap, for the tested electrodes to be laid over."""
    return dict.fromkeys(view.result.electrodes if view.result else (), Dot(None, "Not tested.", faint=True))


def shade(share: float) -> str:
    """A colour from dark at 0 to bright at 1."""
    return RAMP.mapToQColor(0.2 + 0.8 * min(max(share, 0.0), 1.0)).name()


def _describe(channel: ChannelResult) -> str:
    effect = "" if channel.effect_size is None else f" Effect size {channel.effect_size:.2f}."
    agreement = "" if channel.agreement is None else f" Agreement {channel.agreement:.2f}."
    return f"{channel.sentence()}{effect}{agreement} {channel.sensory_note()}".rstrip()
