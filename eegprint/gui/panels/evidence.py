"""The evidence against its boundary, look by look, up to the planned end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eegprint.analysis.evidence.looks import Schedule
from eegprint.core.learning import Prediction
from eegprint.core.palette import PREDICTION_COLOUR, VERDICT_COLOURS
from eegprint.core.protocol.tables import Stop
from eegprint.core.results import Result
from eegprint.core.settings import ALPHA
from eegprint.gui import theme, widgets
from eegprint.gui.canvas import Legend, Plot
from eegprint.gui.effects import PREDICTION
from eegprint.gui.notices import finding_name
from eegprint.gui.panels.panel import Panel, no_epochs
from eegprint.gui.view import View

Points = Sequence[tuple[int, float]]
"""The stimuli and the p-value at each look."""
_TICKS = {1: "1", ALPHA: f"{ALPHA}", 1e-3: "0.001", **{10.0**-n: f"1e−{n}" for n in (6, 20, 100, 300)}}


@dataclass(frozen=True)
class Course:
    lines: dict[str, tuple[str, Points]]
    """The colour and the points of each question."""
    boundary: Points
    planned: int | None
    stimuli: int


def height(p: float | np.ndarray) -> np.ndarray:
    """0 at p = 1. It rises ever more slowly, so the boundary stays clear beside any strong evidence."""
    return np.log1p(-np.log10(np.clip(p, min(_TICKS), 1)))


class EvidencePanel(Panel):
    def __init__(self) -> None:
        explanation = (
            "The p-value at each planned look, against the number of stimuli. A finding is established once "
            "a point is above the boundary, however often you look. For a verdict or a contrast the p-values "
            "allow for all the looks, and for prediction the boundary does."
        )
        super().__init__("Evidence", explanation, ("Verdict", "Contrast", PREDICTION))
        self.plot, self.legend = Plot("1e−100"), Legend()
        self.end, self.now = self.plot.rule(90, colour=theme.MUTED), self.plot.rule(90)
        self.boundary, self.looks = self.plot.curve(theme.MUTED, 1), self.plot.dots(theme.MUTED, 4)
        self.curves = [self.plot.curve(theme.INK) for _ in range(2)]
        self.dots = [self.plot.dots(theme.INK, size) for size in (9, 6)]
        self.fill(widgets.column(self.plot, self.legend, spacing=0))

    def present(self, view: View) -> str | None:
        if not self.mode_was_chosen:
            self.show_mode(_likely_mode(view))
        if (result := view.result) is None:
            return no_epochs(view)
        prediction = view.snapshot.prediction
        if self.mode != PREDICTION:
            course = _in_condition(view, result, self.mode == "Verdict")
        elif prediction and prediction.p_value is not None:
            course = _of_prediction(view, prediction)
        elif view.snapshot.final or not (view.stop and view.stop.finding == "prediction"):
            return prediction.sentence() if prediction else no_epochs(view)
        else:
            course = _of_prediction(view, Prediction())
        if not course.lines:
            return "Choose a contrast in the Contrast panel."
        self._draw(course, view.snapshot.final)
        self.footnote.setText(_rule(view.stop) if view.stop else "")
        return None

    def _draw(self, course: Course, final: bool) -> None:
        lines = [*course.lines.values(), (theme.INK, ())]
        for curve, dots, (colour, points) in zip(self.curves, self.dots, lines, strict=False):
            curve.setData(*_placed(points), pen=self.plot.pen(colour))
            dots.setData(*_placed(points), brush=colour)
        for item in (self.boundary, self.looks):
            item.setData(*_placed(course.boundary))
        self.end.setVisible(course.planned is not None)
        self.end.setPos(course.planned or 0)
        self.now.setVisible(not final)
        self.now.setPos(course.stimuli)
        every = [*course.boundary, *(point for _, points in lines for point in points)]
        top = float(height(min([1e-6, *(p for _, p in every)])))
        self.plot.over_stimuli(max([course.stimuli, *(n for n, _ in every)]), (-0.06 * top, 1.07 * top))
        # Far up, 0.05 and 0.001 would be written over each other.
        ticks = {p: text for p, text in _TICKS.items() if p != 1e-3 or top < 3.5}
        self.plot.ticks("left", [(float(height(p)), text) for p, text in ticks.items()])
        boundary = f"Boundary, to the end at {course.planned:,}" if course.planned else "Boundary"
        self.legend.set(
            [*((name, colour) for name, (colour, _) in course.lines.items()), (boundary, theme.MUTED)]
        )


def _placed(points: Points) -> tuple[np.ndarray, np.ndarray]:
    stimuli, p_values = np.array(points, dtype=float).reshape(-1, 2).T
    return stimuli, height(p_values)


def _likely_mode(view: View) -> str:
    if view.stop and view.stop.is_contrast:
        return "Contrast"
    if view.stop:
        return PREDICTION if view.stop.finding == "prediction" else "Verdict"
    return PREDICTION if PREDICTION in view.effects else "Verdict"


def _in_condition(view: View, result: Result, of_verdict: bool) -> Course:
    lines: dict[str, tuple[str, Points]] = {}
    if of_verdict:
        looks = view.channel.looks
        lines["Difference"] = (
            VERDICT_COLOURS["last-stimulus"],
            [(one.stimuli, one.p_response) for one in looks],
        )
        lines["History"] = VERDICT_COLOURS["history"], [(one.stimuli, one.p_history) for one in looks]
    elif contrast := result.contrasts.get(view.effect):
        lines[contrast.name] = theme.ACCENT, contrast.looks
    taken = [stimuli for _, points in lines.values() for stimuli, _ in points]
    planned = [stimuli for stimuli, _ in _boundary(result.planned, view.stimuli, view.snapshot.final)]
    return Course(lines, [(n, ALPHA) for n in sorted({*taken, *planned})], result.planned, view.stimuli)


def _of_prediction(view: View, prediction: Prediction) -> Course:
    planned = view.snapshot.planned
    boundary = dict(_boundary(planned, view.all_stimuli, view.snapshot.final))
    boundary |= {look.stimuli: look.boundary for look in prediction.looks}
    points = [(look.stimuli, look.p_value) for look in prediction.looks]
    return Course(
        {PREDICTION: (PREDICTION_COLOUR, points)}, sorted(boundary.items()), planned, view.all_stimuli
    )


def _boundary(planned: int | None, stimuli: int, final: bool) -> Points:
    """Every look up to the planned end, or else up to the next one."""
    schedule = Schedule(planned)
    over = final or stimuli == planned
    last = max(planned or 0, stimuli if over else schedule.after(stimuli).stimuli)
    return [(look.stimuli, look.level) for look in schedule.until(last)]


def _rule(stop: Stop) -> str:
    where = f" in '{stop.condition}'" if stop.condition else ""
    bound = f", or {stop.smallest_uv:g} µV is ruled out" if stop.smallest_uv else ""
    earliest = f", from {stop.min_stimuli:,} stimuli on" if stop.min_stimuli else ""
    return f"Stops after a run once {finding_name(stop.finding)} is established{where}{bound}{earliest}."
