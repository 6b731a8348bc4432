"""Small widgets and layouts. None of them reads its text as HTML, since much of it is the user's."""

import html
from collections.abc import Callable, Iterable, Mapping

from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QStyle,
    QStyleOptionButton,
    QVBoxLayout,
    QWidget,
)

_NARROWEST = 24
"""Pixels to which any text can be squeezed, so that no font or name makes the window too wide."""


def _squeezed(size: QSize, width: int = _NARROWEST) -> QSize:
    return QSize(min(size.width(), width), size.height())


class Label(QLabel):
    """Plain text. Unless it wraps, it is cut short where it has no room."""

    def __init__(
        self, text: str = "", style: str = "", wrap: bool = False, narrowest: int = _NARROWEST
    ) -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
        self.setObjectName(style)
        self._narrowest = narrowest

    def minimumSizeHint(self) -> QSize:
        return _squeezed(super().minimumSizeHint(), self._narrowest)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.wordWrap() or self.width() >= self.sizeHint().width():
            super().paintEvent(event)
            return
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            self.drawFrame(painter)
            painter.drawText(area, self.alignment(), text)


class Caption(Label):
    """A line of minor text that takes the room left over."""

    def __init__(self) -> None:
        super().__init__(style="muted")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)


class Footnote(Label):
    """Minor text that wraps, and takes no room while it is empty."""

    def __init__(self) -> None:
        super().__init__(style="muted", wrap=True)
        self.hide()

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setVisible(bool(text))


class Button(QPushButton):
    """Its text is cut short where it has no room."""

    def __init__(
        self, text: str, action: Callable[[], object], style: str = "", explanation: str = ""
    ) -> None:
        super().__init__(text)
        self.setObjectName(style)
        self.setToolTip(tip(explanation))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        # A click must not take the focus, or a later press of the space bar would repeat it.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: action())

    def minimumSizeHint(self) -> QSize:
        return _squeezed(super().minimumSizeHint())

    def paintEvent(self, event: QPaintEvent) -> None:
        self.initStyleOption(option := QStyleOptionButton())
        if (lacking := self.sizeHint().width() - self.width()) > 0:
            room = self.fontMetrics().horizontalAdvance(self.text()) - lacking
            option.text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room)
        with QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButton, option, painter, self)


class Picker(QComboBox):
    chosen = Signal(str)
    """The key of what the user has picked."""

    def __init__(self, style: str = "") -> None:
        super().__init__(maxVisibleItems=20, sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setObjectName(style)
        self.setMinimumWidth(70)
        self.setMaximumWidth(150)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.activated.connect(lambda: self.chosen.emit(self.currentData()))

    def offer(self, texts: Mapping[str, str], current: str) -> None:
        """Lists a text for each key, unless the user has the list open."""
        if self.view().isVisible():
            return
        if list(texts.items()) != [(self.itemData(n), self.itemText(n)) for n in range(self.count())]:
            self.clear()
            for key, text in texts.items():
                self.addItem(text, key)
        self.setCurrentIndex(self.findData(current))

    def paintEvent(self, event: QPaintEvent) -> None:
        # A style sheet can only give an arrow as an image file.
        super().paintEvent(event)
        point = QPointF(self.width() - 12, self.height() / 2 + 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(self.palette().buttonText(), 1.2))
            painter.drawPolyline([point + QPointF(-3.5, -3.5), point, point + QPointF(3.5, -3.5)])


def restyle(label: QLabel, style: str) -> None:
    """Sets a label's style only if it is new, since that is slow."""
    style = f"QLabel {{ border-radius: 4px; {style} }}"
    if label.styleSheet() != style:
        label.setStyleSheet(style)


def tip(text: str) -> str:
    """A tooltip that shows its text as it is. Qt would read one that looks like HTML as HTML."""
    return f"<qt style='white-space: pre-wrap'>{html.escape(text)}</qt>" if text else ""


Item = QWidget | QLayout | int | None
"""A number is a gap in pixels, and None is a gap that stretches."""


def row(*items: Item, margins: tuple[int, int, int, int] = (0, 0, 0, 0), spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margins, spacing)


def column(*items: Item, margins: tuple[int, int, int, int] = (0, 0, 0, 0), spacing: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margins, spacing)


def box(layout: QLayout, style: str = "") -> QWidget:
    result = QWidget()
    result.setObjectName(style)
    result.setLayout(layout)
    return result


def _filled(
    layout: QBoxLayout, items: Iterable[Item], margins: tuple[int, int, int, int], spacing: int
) -> QBoxLayout:
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
