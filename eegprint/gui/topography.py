"""A head on which signed values are spread between the electrodes."""

from collections.abc import Collection, Mapping

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPainterPath

from eegprint.gui import theme
from eegprint.gui.canvas import Painter, picture
from eegprint.gui.head import HeadMap

SIGNED = pg.ColorMap([0, 0.25, 0.5, 0.75, 1], ["#8FD3FF", "#2A72B5", theme.RAISED, "#C2571F", "#FFC48A"])
_CELLS = 48


class Topography(HeadMap):
    """Where places are unknown, it is the same grid as any `HeadMap`."""

    def __init__(self) -> None:
        super().__init__()
        self.shares: Mapping[str, float] = {}
        self.carriers: Collection[str] = ()

    def set_field(self, shares: Mapping[str, float], carriers: Collection[str]) -> None:
        """`shares` run from 0 to 1 along `SIGNED`. The `carriers` of the effect get bright dots."""
        if (shares, carriers) != (self.shares, self.carriers):
            self.shares, self.carriers = shares, carriers
            self.update()

    def draw_cap(self, painter: Painter, skull: QRectF, spots: Mapping[str, QPointF], gap: float) -> None:
        if known := [name for name in spots if name in self.shares]:
            outline = QPainterPath()
            outline.addEllipse(skull)
            painter.save()
            painter.setClipPath(outline)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            points = np.array([(spots[name] - skull.topLeft()).toTuple() for name in known]) / skull.width()
            shares = np.array([self.shares[name] for name in known])
            painter.drawImage(skull, picture(_field(points, shares, min(gap / skull.width(), 0.15))))
            painter.restore()
        for name, centre in spots.items():
            size = min(gap / 3, 5.0 if name in self.carriers else 3.0)
            dot = QRectF(centre.x() - size / 2, centre.y() - size / 2, size, size)
            if name not in self.shares:
                painter.shape(dot, None, theme.FAINT, size)
            else:
                painter.shape(dot, theme.INK if name in self.carriers else theme.BACKGROUND, radius=size)
            if name == self.selected:
                painter.shape(dot.adjusted(-3, -3, 3, 3), None, theme.INK, size + 3)
            reach = min(gap / 2, 16)
            self.offer(name, QRectF(centre.x() - reach, centre.y() - reach, 2 * reach, 2 * reach))


def _field(points: np.ndarray, shares: np.ndarray, gap: float) -> np.ndarray:
    """Colours over the unit square. They fade out where no electrode is near, so nothing is made up."""
    axis = (np.arange(_CELLS) + 0.5) / _CELLS
    squares = (axis[None, :, None] - points[:, 0]) ** 2 + (axis[:, None, None] - points[:, 1]) ** 2
    nearest = squares.min(axis=2, keepdims=True)
    weights = np.exp((nearest - squares) / gap**2)
    colours = SIGNED.map((weights @ shares / weights.sum(axis=2)).ravel()).reshape(_CELLS, _CELLS, 4)
    colours[..., 3] = 255 * np.clip(2 - np.sqrt(nearest[..., 0]) / max(gap, 0.1), 0, 1)
    return colours
