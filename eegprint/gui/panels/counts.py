"""How many epochs each string has."""

from PySide6.QtCore import QPointF, QRectF

from eegprint.core.results import RARE_BELOW
from eegprint.gui import theme, widgets
from eegprint.gui.canvas import Canvas, Painter
from eegprint.gui.panels.panel import Panel, no_epochs
from eegprint.gui.view import View


class CountsPanel(Panel):
    def __init__(self) -> None:
        explanation = (
            f"The epochs of each string. One with fewer than {RARE_BELOW} is rare and drawn hollow: "
            "its cluster is uncertain, but it does not hold up the verdict."
        )
        super().__init__("Strings", explanation)
        self.bars = Counts()
        self.fill(widgets.row(self.bars))

    def present(self, view: View) -> str | None:
        if not view.channel.strings:
            return no_epochs(view)
        self.bars.view = view
        self.bars.update()
        rare = len(view.channel.rare_strings)
        self.note.setText(f"{rare} rare (under {RARE_BELOW} epochs)" if rare else "epochs of each")
        return None


class Counts(Canvas):
    view = View()

    def draw(self, painter: Painter, area: QRectF) -> None:
        channel, pixels = self.view.channel, self.pixels
        if not channel.strings:
            return
        width = area.width() / len(channel.strings)
        label = painter.width_of(channel.strings[0], pixels)
        upright, named = width < label + 3, width >= 8
        floor = area.bottom()
        if named:
            floor -= label + 4 if upright else pixels + 5
        scale = (floor - pixels - 4) / max(*channel.counts, RARE_BELOW)
        numbered = painter.width_of(str(max(channel.counts)), pixels - 1) <= width
        limit = floor - RARE_BELOW * scale
        painter.line(QPointF(0, limit), QPointF(area.right(), limit), dashed=True)
        for place, n in enumerate(self.view.by_cluster()):
            string, count, x = channel.strings[n], channel.counts[n], place * width
            colour, rare = self.view.colours.get(string, theme.FAINT), count < RARE_BELOW
            thickness = min(width * 0.7, 36)
            bar = QRectF(x + (width - thickness) / 2, floor - count * scale, thickness, count * scale)
            painter.shape(bar, theme.faded(colour, 0.15) if rare else colour, colour if rare else None)
            ink = theme.WARNING if rare else theme.MUTED
            if numbered:
                painter.text(
                    QRectF(x, bar.top() - pixels - 3, width, pixels + 2), str(count), ink, pixels=pixels - 1
                )
            below = QRectF(x, floor + 3, width, area.bottom() - floor - 3)
            if not upright:
                painter.text(below, string, ink, pixels=pixels)
            elif named:
                painter.upright_text(below, string, ink, min(pixels, int(width)))
            tip = f"{string}: {count} epochs{', rare' if rare else ''}"
            self.tips.append((QRectF(x, 0, width, area.height()), tip))
