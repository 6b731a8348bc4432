"""The frame that all panels share: a title, a choice of mode, a line for when it is empty, and saving."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import (
    QDockWidget,
    QFileDialog,
    QLayout,
    QMenu,
    QMessageBox,
    QSizePolicy,
    QStackedLayout,
    QWidget,
)

from eegprint.gui import theme, widgets
from eegprint.gui.view import View

_PNG_SCALE = 2
_CAPTION_PIXELS = 18
_TITLE_PIXELS = 180
"""The width up to which a title is never cut short. The tabs beside it give way first."""


class Panel(QDockWidget):
    """A subclass gives its content to `fill` and draws in `present`."""

    def __init__(
        self, title: str, explanation: str, modes: tuple[str, ...] = (), control: QWidget | None = None
    ) -> None:
        super().__init__(title)
        self.setObjectName(title)
        features = QDockWidget.DockWidgetFeature
        self.setFeatures(features.DockWidgetMovable | features.DockWidgetClosable)
        self.view = View()
        self.simulated = False
        self.mode = modes[0] if modes else ""
        self.mode_was_chosen = False
        self.tabs = {mode: widgets.Button(mode, partial(self._switch, mode), "tab") for mode in modes}
        for mode, tab in self.tabs.items():
            tab.setCheckable(True)
            tab.setChecked(mode == self.mode)
        self.note, self.footnote = widgets.Caption(), widgets.Footnote()
        self.placeholder = widgets.Label(style="muted", wrap=True)
        self.placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)

        self.menu = QMenu(self)
        self.menu.addAction("Save as…", self._ask_and_save)
        hide = self.menu.addAction("Hide", self.close)
        self.featuresChanged.connect(lambda now: hide.setVisible(features.DockWidgetClosable in now))
        more = widgets.Button(
            "···", lambda: self.menu.popup(more.mapToGlobal(more.rect().bottomLeft())), "tab"
        )
        more.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        more.setAccessibleName(f"{title} menu")
        heading = widgets.Label(title, "title", narrowest=_TITLE_PIXELS)
        heading.setToolTip(widgets.tip(explanation))
        controls = [control] if control else self.tabs.values()
        head = widgets.row(heading, 7, self.note, *controls, more, margins=(10, 5, 4, 2), spacing=0)
        head.setStretchFactor(self.note, 1)
        self.setTitleBarWidget(widgets.box(head, "head"))

    def fill(self, content: QLayout) -> None:
        page = widgets.column(content, self.footnote, margins=(8, 2, 8, 6), spacing=3)
        page.setStretchFactor(content, 1)
        self._pages = QStackedLayout()
        self._pages.addWidget(widgets.box(widgets.row(self.placeholder, margins=(14, 0, 14, 12))))
        self._pages.addWidget(widgets.box(page))
        body = widgets.box(self._pages, "body")
        body.setMinimumSize(130, 70)
        body.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setWidget(body)

    def present(self, view: View) -> str | None:
        """Draws the view, or says why there is nothing to draw."""
        raise NotImplementedError

    def set_view(self, view: View) -> None:
        self.view = view
        self.set_empty(self.present(view))

    def show_mode(self, mode: str) -> None:
        self.mode = mode
        for name, tab in self.tabs.items():
            tab.setChecked(name == mode)

    def set_empty(self, reason: str | None) -> None:
        self.placeholder.setText(reason or "")
        self._pages.setCurrentIndex(1 if reason is None else 0)
        if reason is not None:
            self.note.clear()

    def save(self, path: Path) -> None:
        """Writes an SVG or a PNG. A caption keeps the channel and any warning label with the picture."""
        size = self.size().grownBy(self.contentsMargins()) + QSize(0, _CAPTION_PIXELS)
        device: QSvgGenerator | QImage
        if path.suffix.lower() == ".svg":
            path.touch()
            device = QSvgGenerator()
            device.setFileName(str(path))
            device.setResolution(self.logicalDpiX())
            device.setSize(size)
            device.setViewBox(QRect(QPoint(), size))
        else:
            device = QImage(size * _PNG_SCALE, QImage.Format.Format_RGB32)
            device.setDevicePixelRatio(_PNG_SCALE)
        with QPainter(device) as painter:
            painter.fillRect(QRect(QPoint(), size), QColor(theme.PANEL))
            self.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
            painter.setFont(theme.font(9))
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(10, size.height() - 6, self._caption())
        if isinstance(device, QImage) and not device.save(str(path)):
            raise OSError(f"{path.name} could not be written")

    def _caption(self) -> str:
        view = self.view
        parts = (
            "SIMULATED" if self.simulated else "",
            "reproduction" if view.result and view.result.reproduction else "",
            "" if view.snapshot.final else "provisional",
            view.condition,
            view.title,
        )
        return " · ".join(filter(None, parts))

    def _ask_and_save(self) -> None:
        dialog = QFileDialog(self, "Save the panel")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilters(["PNG image (*.png)", "SVG drawing (*.svg)"])
        dialog.setDefaultSuffix("png")
        dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kind[:3].lower()))
        dialog.selectFile(self.windowTitle().lower().replace(" ", "-"))
        dialog.fileSelected.connect(self._save_or_explain)
        dialog.open()

    def _save_or_explain(self, name: str) -> None:
        try:
            self.save(Path(name))
        except OSError as error:
            text = f"{error}. Choose another folder, and a name that ends in .png or .svg."
            message = QMessageBox(QMessageBox.Icon.Warning, "Not saved", text, parent=self)
            message.setTextFormat(Qt.TextFormat.PlainText)
            message.open()

    def _switch(self, mode: str) -> None:
        self.mode_was_chosen = True
        self.show_mode(mode)
        self.set_view(self.view)


def no_epochs(view: View) -> str:
    if view.channel.problem:
        return f"{view.name or view.channel.evoked_at or 'The EEG'} is {view.channel.problem}."
    if view.result and view.result.used:
        return "Too few epochs." if view.snapshot.final else "Appears with more epochs."
    return "No usable epochs." if view.snapshot.final else "No epochs yet."


def no_clusters(view: View) -> str:
    if view.channel.problem:
        return no_epochs(view)
    if view.channel.verdict == "no-evidence" and not view.clusters:
        return "None, since there is no evidence that the responses differ."
    if view.clusters or view.channel.verdict != "insufficient-data":
        return "None was found." if view.snapshot.final else "Being worked out."
    return "Too few epochs." if view.snapshot.final else "Appears once the responses are found to differ."
