"""How the participant responds to the targets."""

from eegprint.gui import theme, widgets
from eegprint.gui.canvas import Legend, Plot, round_above
from eegprint.gui.panels.panel import Panel
from eegprint.gui.view import View


class TaskPanel(Panel):
    def __init__(self) -> None:
        explanation = "The response time to each target in turn. A miss is drawn where its time ran out."
        super().__init__("Task", explanation)
        self.plot, self.legend = Plot("10000"), Legend()
        self.median = self.plot.rule(0, colour=theme.FAINT)
        self.hits, self.misses = self.plot.dots(theme.GOOD, 7), self.plot.dots(theme.ALARM, 9)
        self.fill(widgets.column(self.plot, self.legend, spacing=0))

    def present(self, view: View) -> str | None:
        if (task := view.snapshot.task) is None:
            return "Appears if the protocol has targets."
        latest = 1e3 * task.window[1]
        times = dict(enumerate((target.response_time for target in task.targets), 1))
        self.hits.setData(pos=[(n, 1e3 * time) for n, time in times.items() if time is not None])
        self.misses.setData(pos=[(n, latest) for n, time in times.items() if time is None], symbol="x")
        self.median.setVisible(task.median_ms is not None)
        self.median.setPos(task.median_ms or 0)
        self.plot.over_stimuli(len(times), (0, 1.08 * latest))
        step = round_above(latest / 4)
        self.plot.ticks("left", [(n * step, f"{n * step:g}" if n else "0 ms") for n in range(5)])
        self.legend.set(
            [
                (f"Hits: {task.hits}", theme.GOOD),
                (f"Misses: {task.misses}", theme.ALARM),
                (f"False alarms: {len(task.false_alarms)}", theme.WARNING),
            ]
        )
        self.note.setText(f"median {task.median_ms:.0f} ms" if task.hits else "")
        return None
