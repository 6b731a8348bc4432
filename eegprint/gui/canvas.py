"""The two kinds of drawing surface: a painted diagram and a plot with axes."""

from collections.abc import Iterable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QHelpEvent,
    QImage,
    QLinearGradient,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from eegprint.gui import theme, widgets

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
Colour = str | QColor


class Painter(QPainter):
    def text(
        self,
        area: QRectF,
        text: str,
        colour: Colour = theme.MUTED,
        align: Qt.AlignmentFlag = CENTRE,
        pixels: int = 10,
        bold: bool = False,
    ) -> None:
        self.setFont(theme.font(pixels, bold))
        self.setPen(QColor(colour))
        fitted = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(area.width()) + 2)
        self.drawText(area, align | Qt.TextFlag.TextDontClip, fitted)

    def upright_text(self, area: QRectF, text: str, colour: Colour = theme.MUTED, pixels: int = 10) -> None:
        """Text that reads from the bottom up."""
        self.save()
        self.translate(area.bottomLeft())
        self.rotate(-90)
        self.text(QRectF(0, 0, area.height(), area.width()), text, colour, RIGHT, pixels)
        self.restore()

    def shape(self, area: QRectF, fill: Colour | None, edge: Colour | None = None, radius: float = 2) -> None:
        self.setBrush(Qt.BrushStyle.NoBrush if fill is None else QColor(fill))
        self.setPen(Qt.PenStyle.NoPen if edge is None else QPen(QColor(edge), 1.2))
        self.drawRoundedRect(area, radius, radius)

    def line(self, start: QPointF, end: QPointF, colour: Colour = theme.LINE, dashed: bool = False) -> None:
        self.setPen(QPen(QColor(colour), 1.2, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
        self.drawLine(start, end)

    def width_of(self, text: str, pixels: int = 10) -> int:
        self.setFont(theme.font(pixels))
        return self.fontMetrics().horizontalAdvance(text)


class Canvas(QWidget):
    """A diagram. As it draws, it lists the areas that have a tooltip or can be clicked."""

    clicked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.tips: list[tuple[QRectF, str]] = []
        self.targets: dict[str, QRectF] = {}

    def draw(self, painter: Painter, area: QRectF) -> None:
        raise NotImplementedError

    def tip_at(self, point: QPointF) -> str:
        return next((text for area, text in reversed(self.tips) if area.contains(point)), "")

    @property
    def pixels(self) -> int:
        """The size of small type, which grows with the room."""
        return max(10, min(13, self.width() // 32, self.height() // 20))

    def paintEvent(self, event: QPaintEvent) -> None:
        self.tips, self.targets = [], {}
        with Painter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.draw(painter, QRectF(self.rect()))  # type: ignore[arg-type]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        hits = {name: area.center() - point for name, area in self.targets.items() if area.contains(point)}
        if hits and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(min(hits, key=lambda name: hits[name].manhattanLength()))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), widgets.tip(self.tip_at(QPointF(event.pos()))), self)
            return True
        return super().event(event)


class Plot(pg.PlotWidget):
    """A plot in the window's style, whose range is set by its panel and not by the mouse."""

    def __init__(self, widest_tick: str) -> None:
        """The left axis gets room for a text like `widest_tick`, since one that does not fit is left out."""
        super().__init__(background=theme.PANEL, enableMenu=False)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.disableAutoRange()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.getPlotItem().setContentsMargins(0, 5, 10, 0)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(theme.LINE)
            axis.setTextPen(theme.MUTED)
            axis.setStyle(
                tickFont=theme.font(),
                tickLength=3,
                maxTickLevel=0,
                hideOverlappingLabels=False,
                tickAlpha=255,
            )
        self.getAxis("left").setWidth(QFontMetrics(theme.font()).horizontalAdvance(widest_tick) + 10)
        self.getAxis("bottom").setHeight(17)

    def ticks(self, side: str, ticks: Iterable[tuple[float, str]]) -> None:
        self.getAxis(side).setTicks([list(ticks)])

    def limits(self, x: tuple[float, float], y: tuple[float, float]) -> None:
        self.setRange(xRange=x, yRange=y, padding=0)

    def over_stimuli(self, count: int, y: tuple[float, float]) -> None:
        count = max(count, 10)
        step = round_above(count / 5)
        self.limits((0, count * 1.05), y)
        self.ticks("bottom", [(n * step, f"{n * step:,.0f}") for n in range(6)])

    def pen(self, colour: Colour, width: float = 1.6, **style: object) -> QPen:
        # pyqtgraph counts a width in device pixels.
        return pg.mkPen(colour, width=width * self.devicePixelRatioF(), **style)

    def rule(self, angle: int, position: float = 0, colour: str = theme.LINE) -> pg.InfiniteLine:
        line = pg.InfiniteLine(position, angle, self.pen(colour, 1, style=Qt.PenStyle.DashLine))
        self.addItem(line)
        return line

    def curve(self, colour: Colour, width: float = 1.6) -> pg.PlotCurveItem:
        curve = pg.PlotCurveItem(pen=self.pen(colour, width), antialias=True, connect="finite")
        self.addItem(curve)
        return curve

    def dots(self, colour: Colour, size: int) -> pg.ScatterPlotItem:
        # Cached symbols are bitmaps, which come out garbled in a saved SVG.
        dots = pg.ScatterPlotItem(size=size, pen=None, brush=colour, antialias=True, useCache=False)
        self.addItem(dots)
        return dots


class WavePlot(Plot):
    """Microvolts against milliseconds from the stimulus."""

    def __init__(self) -> None:
        super().__init__("−0.5")
        self.rule(0)
        self.rule(90)

    def span(self, times: np.ndarray, peak: float) -> None:
        """The height grows in steps, so that it does not tremble as the data come."""
        step = round_above(max(peak, 1e-6) / 3)
        reach = step * np.ceil(2.1 * max(peak, 1e-6) / step) / 2
        self.limits((times[0], times[-1] + 0.04 * np.ptp(times)), (-reach, reach))
        self.ticks("left", [(n * step, f"{n * step:g}".replace("-", "−")) for n in range(-3, 4)])
        every = round_above(np.ptp(times) / 5)
        self.ticks("bottom", [(n * every, f"{n * every:g}" if n else "0 ms") for n in range(-5, 11)])


class Legend(Canvas):
    """Swatches and their names, in as many lines as they need."""

    def __init__(self, entries: Iterable[tuple[str, str]] = ()) -> None:
        super().__init__()
        self.set(entries)

    def set(self, entries: Iterable[tuple[str, str]]) -> None:
        self.entries = list(entries)
        self._arrange()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        metrics, x, y = QFontMetrics(theme.font()), 0, 0
        self.places: list[QRectF] = []
        for name, _ in self.entries:
            width = min(metrics.horizontalAdvance(name) + 12, self.width())
            if x and x + width > self.width():
                x, y = 0, y + 14
            self.places.append(QRectF(x, y, width, 14))
            x += width + 10
        self.setFixedHeight(y + 14)

    def draw(self, painter: Painter, area: QRectF) -> None:
        for (name, colour), place in zip(self.entries, self.places, strict=True):
            painter.shape(QRectF(place.x(), place.y() + 3, 8, 8), colour)
            painter.text(place.adjusted(12, 0, 0, 0), name, align=LEFT)


class ColourScale(Canvas):
    """A strip of colours between the values at its ends."""

    def __init__(self, colours: pg.ColorMap) -> None:
        super().__init__()
        self._colours = colours
        self.setFixedHeight(14)
        self.set("", "")

    def set(self, low: str, high: str) -> None:
        self.low, self.high = low, high
        self.update()

    def draw(self, painter: Painter, area: QRectF) -> None:
        margin = max(painter.width_of(self.low), painter.width_of(self.high)) + 5
        strip = QRectF(0, 0, min(area.width() - 2 * margin, 120), 6)
        strip.moveCenter(area.center())
        gradient = QLinearGradient(strip.topLeft(), strip.topRight())
        for stop, colour in zip(*self._colours.getStops(), strict=True):
            gradient.setColorAt(stop, QColor(*map(int, colour)))
        painter.fillRect(strip, gradient)
        painter.text(QRectF(strip.left() - margin, 0, margin - 4, 14), self.low, align=RIGHT)
        painter.text(QRectF(strip.right() + 4, 0, margin - 4, 14), self.high, align=LEFT)


def picture(colours: np.ndarray) -> QImage:
    """From bytes of red, green, blue and opacity, in rows and columns."""
    rows, columns, _ = colours.shape
    return QImage(colours.tobytes(), columns, rows, 4 * columns, QImage.Format.Format_RGBA8888).copy()


def round_above(value: float) -> float:
    """The least of 1, 2, 5, 10, 20 and so on, in either direction, that is not below a positive value."""
    return next(n * 10.0**power for power in range(-12, 13) for n in (1, 2, 5) if n * 10.0**power >= value)
