"""The three findings in words: prediction, the verdict, and whether there is any evoked response."""

import re
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from eegprint.core.palette import PREDICTION_COLOUR, VERDICT_COLOURS
from eegprint.core.waves import p_text
from eegprint.gui import theme, widgets
from eegprint.gui.effects import ANY_RESPONSE, PREDICTION, prediction_text
from eegprint.gui.view import VERDICT_NAMES, View

_NO_EVIDENCE = VERDICT_NAMES["no-evidence"], VERDICT_COLOURS["no-evidence"]


class Headline(NamedTuple):
    finding: str
    colour: str
    subject: str
    sentence: str
    in_full: str = ""


class Card(QFrame):
    clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.finding, self.subject = widgets.Label(), widgets.Caption()
        self.finding.setFixedHeight(26)
        self.sentence = widgets.Label(wrap=True)
        self.sentence.setAlignment(Qt.AlignmentFlag.AlignTop)
        # Room for two lines at all times, so that the panels below do not jump.
        self.sentence.setMinimumHeight(30)
        title = widgets.row(self.finding, self.subject, spacing=9)
        title.setStretchFactor(self.subject, 1)
        self.setLayout(widgets.column(title, self.sentence, None, margins=(10, 7, 10, 4), spacing=4))

    def set(self, headline: Headline) -> None:
        ink = theme.ink_on(headline.colour)
        type_style = "font-size: 15px; font-weight: 600; padding: 0 8px"
        widgets.restyle(self.finding, f"background: {headline.colour}; color: {ink}; {type_style}")
        self.finding.setText(headline.finding)
        self.subject.setText(headline.subject)
        self.sentence.setText(headline.sentence)
        self.setToolTip(widgets.tip(headline.in_full or f"{headline.subject}\n{headline.sentence}"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


class Banner(QWidget):
    chosen = Signal(str)
    """The effect whose card was clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.verdict, self.prediction, self.response = Card(), Card(), Card()
        for card, effect in ((self.prediction, PREDICTION), (self.response, ANY_RESPONSE)):
            card.setCursor(Qt.CursorShape.PointingHandCursor)
            card.clicked.connect(lambda effect=effect: self.chosen.emit(effect))
        self._cards = widgets.row(self.verdict, self.prediction, self.response)
        self.setLayout(self._cards)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def set_view(self, view: View) -> None:
        self.verdict.set(_verdict(view))
        self.prediction.set(_prediction(view))
        self.response.set(_response(view))
        self.prediction.setHidden(view.blind)
        testable = PREDICTION in view.effects
        if (self._cards.indexOf(self.prediction) == 0) != testable:
            self._cards.removeWidget(self.prediction)
            self._cards.insertWidget(0 if testable else 1, self.prediction)
        shares = {self.verdict: 36 if testable else 42, self.prediction: 38 if testable else 32}
        for card, share in (shares | {self.response: 26}).items():
            self._cards.setStretchFactor(card, share)


def _verdict(view: View) -> Headline:
    channel = view.channel
    if view.blind:
        return Headline("Blind", theme.LINE, "Results are hidden", "The recording and the analysis go on.")
    if view.result is None:
        return Headline("No verdict", theme.LINE, view.title, "No stimulus has been analysed.")
    name = "No verdict" if channel.problem and not channel.looks else VERDICT_NAMES[channel.verdict]
    colour = VERDICT_COLOURS[channel.verdict] if channel.looks else theme.LINE
    condition = view.condition if len(view.snapshot.results) > 1 else ""
    subject = " · ".join(filter(None, (view.title, condition, _standing(view))))
    return Headline(name, colour, subject, channel.sentence())


def _standing(view: View) -> str:
    """What may still change."""
    at, upcoming = view.channel.verdict_at, view.result and view.result.next_look
    if view.snapshot.final:
        return f"final, at {at:,} stimuli" if at else "final"
    if not upcoming:
        return ""
    return f"at {at:,} stimuli, next look at {upcoming:,}" if at else f"first look at {upcoming:,} stimuli"


def _prediction(view: View) -> Headline:
    prediction = view.snapshot.prediction
    if prediction is None:
        return Headline("No test yet", theme.LINE, "Prediction", "Only this test can show learning.")
    if prediction.p_value is None:
        subject = "Prediction" if view.snapshot.final else "Prediction, so far"
        # The card has room for the reason's first clause. Its tooltip has the rest.
        cause = re.split(r", so |, which alone |[.:] | \(", prediction.reason or "")[0].rstrip(".")
        return Headline("Not testable", theme.LINE, subject, f"{cause}.", prediction.sentence())
    standing = f"all conditions · at {prediction.looks[-1].stimuli:,} stimuli"
    words = prediction_text(prediction), prediction.sentence()
    if prediction.found:
        return Headline("Prediction", PREDICTION_COLOUR, f"Beyond adaptation · {standing}", *words)
    return Headline(*_NO_EVIDENCE, f"Prediction · {standing}", *words)


def _response(view: View) -> Headline:
    tested = {name: one.evoked_response for name, one in view.snapshot.results.items() if one.evoked_response}
    subject = "Evoked response"
    if not tested:
        return Headline("No test yet", theme.LINE, subject, "It is the first sign that the set-up works.")
    # A condition that has only just begun must not take the answer away.
    condition = view.condition if view.condition in tested else next(iter(tested))
    response = tested[condition]
    if len(view.snapshot.results) > 1:
        subject += f" · {condition}"
    wave, p = response.wave, p_text(response.p_value)
    if response.found:
        size = f"It is {wave.size_uv:+.1f} µV at {wave.channel}, {wave.peak_ms} ms ({p})."
        return Headline("Present", theme.GOOD, subject, size, response.sentence())
    advice = f"It is at most {wave.bound_uv:.1f} µV. Check the sound and the markers."
    return Headline("Not seen", theme.WARNING, subject, advice, response.sentence())
