"""The verdict in words and figures, and whatever the user must be told."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy

from eegprint.core.palette import VERDICT_COLOURS
from eegprint.core.settings import ALPHA
from eegprint.gui import theme, widgets
from eegprint.gui.view import VERDICT_NAMES, View
from eegprint.live.feed import Status

_FIGURES = {
    "effect size": "How large the effect that the verdict names is against the EEG's spread. 0 is chance.",
    "clusters": "The number of groups of strings with different responses.",
    "agreement": "The adjusted Rand index of the clusters and the contexts: 1 is the same, 0 is chance.",
    "order": "The Markov order of the sequence of clusters. 1 is predicted if they are the contexts.",
}


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.verdict = widgets.label()
        self.verdict.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.verdict.setFixedSize(150, 40)
        self.sentence = widgets.label(style="sentence", wrap=True)
        self.standing = widgets.label(style="muted", wrap=True)
        self.figures = {name: widgets.label("–", "figure") for name in _FIGURES}
        words = widgets.column(None, self.sentence, self.standing, None, spacing=2)
        layout = widgets.row(self.verdict, words, margins=(10, 7, 14, 7), spacing=14)
        layout.setStretchFactor(words, 1)
        tiles = widgets.row(spacing=14)
        for name, figure in self.figures.items():
            caption = widgets.label(name, "muted")
            for each in (figure, caption):
                each.setAlignment(Qt.AlignmentFlag.AlignCenter)
            tile = widgets.box(widgets.column(None, figure, caption, None, spacing=0))
            tile.setMinimumWidth(58)
            tile.setToolTip(widgets.tip(_FIGURES[name]))
            tiles.addWidget(tile)
        self._tiles = widgets.box(tiles)
        layout.addWidget(self._tiles)
        self.setLayout(layout)

    def set_view(self, view: View) -> None:
        channel = view.channel
        if view.blind:
            name, sentence = "Blind", "Results are hidden."
            standing = "The recording and the analysis go on as usual."
        elif view.result is None:
            name, sentence = "No verdict", "No stimulus has been analysed."
            standing = ""
        else:
            name = "No verdict" if channel.problem and not channel.looks else VERDICT_NAMES[channel.verdict]
            sentence, standing = f"{view.name}: {channel.sentence()}", _standing(view)
        fill = VERDICT_COLOURS[channel.verdict] if channel.looks else theme.LINE
        widgets.restyle(
            self.verdict,
            f"background: {fill}; color: {theme.ink_on(fill)}; font-size: 15px; font-weight: 600",
        )
        self.verdict.setText(name)
        self.sentence.setText(sentence)
        self.standing.setText(standing)
        self.standing.setVisible(bool(standing))
        self._tiles.setHidden(view.blind)
        values = (channel.effect_size, len(view.clusters) or None, channel.agreement, channel.order)
        for figure, value, form in zip(self.figures.values(), values, (".2f", "d", ".2f", "d"), strict=True):
            figure.setText("–" if value is None else format(value, form))


def _standing(view: View) -> str:
    """What may still change."""
    looks, upcoming = view.channel.looks, view.result and view.result.next_look
    if view.snapshot.final:
        return "Final." + (f" The verdict rests on {looks[-1].stimuli:,} stimuli." if looks else "")
    if not looks:
        return (
            f"The first verdict comes at {upcoming:,} stimuli."
            if upcoming and not view.channel.problem
            else ""
        )
    later = f"; next look at {upcoming:,}" if upcoming else ""
    open_to_change = (
        "Clusters and order are provisional." if view.clusters else "More data may show an effect."
    )
    return f"Verdict at {looks[-1].stimuli:,} stimuli, valid however often you look{later}. {open_to_change}"


class Notices(QFrame):
    """Trouble with the session, then the analysis's warnings. It takes no room while there are none."""

    def __init__(self) -> None:
        super().__init__()
        self.trouble = widgets.label(wrap=True)
        self.warnings = widgets.label(wrap=True)
        self.more = widgets.button("", lambda: None, "tab")
        self.more.setCheckable(True)
        self._notes = widgets.box(widgets.row(self.warnings, self.more))
        self.warnings.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.warnings.setStyleSheet(f"color: {theme.WARNING}; font-size: 11px; padding: 0 8px")
        self.setLayout(widgets.column(self.trouble, self._notes, spacing=4))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def set(self, status: Status, view: View) -> None:
        alarming = status.phase in ("stalled", "failed") or status.fault or bool(view.snapshot.problem)
        trouble = " ".join(dict.fromkeys(filter(None, (status.message, view.snapshot.problem))))
        fill = theme.ALARM if alarming else theme.RAISED
        widgets.restyle(self.trouble, f"background: {fill}; color: {theme.ink_on(fill)}; padding: 5px 10px")
        self.trouble.setText(trouble)
        self.trouble.setVisible(bool(trouble))
        warnings = _warnings(view)
        self.warnings.setText("\n".join(warnings if self.more.isChecked() else warnings[:1]))
        self.more.setText("Fewer" if self.more.isChecked() else f"{len(warnings) - 1} more")
        self.more.setVisible(len(warnings) > 1)
        self._notes.setVisible(bool(warnings))
        self.setVisible(bool(trouble or warnings))


def _warnings(view: View) -> list[str]:
    # A warning may speak of a finding.
    if view.result is None or view.blind:
        return []
    blinks = view.result.blinks
    eyes = [blinks.sentence] if blinks and blinks.p_value is not None and blinks.p_value <= ALPHA else []
    return [f"Note: {warning}" for warning in (*eyes, *view.result.warnings)]
