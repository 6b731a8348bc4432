"""The panels in their places. The user can move them, and finds them there the next time."""

from itertools import pairwise

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMainWindow

from eegprint.gui.panels.contrast import ContrastPanel
from eegprint.gui.panels.counts import CountsPanel
from eegprint.gui.panels.evidence import EvidencePanel
from eegprint.gui.panels.evoked import EvokedPanel
from eegprint.gui.panels.matrix import MatrixPanel
from eegprint.gui.panels.order import OrderPanel
from eegprint.gui.panels.panel import Panel
from eegprint.gui.panels.scalp import ScalpPanel
from eegprint.gui.panels.states import StatesPanel
from eegprint.gui.panels.tallies import EntropyPanel, EpochsPanel
from eegprint.gui.panels.task import TaskPanel
from eegprint.gui.panels.traces import TracesPanel
from eegprint.gui.panels.trees import TreesPanel
from eegprint.gui.view import View

LAYOUT_VERSION = 2
"""Version 1 had neither the Contrast nor the Task panel."""
_TALL = 800
"""A board with so many pixels of height has room for three rows."""
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
Stack = tuple[Panel, ...]
"""Panels that share a place, with a tab each. The first is on top."""
Column = list[tuple[int, dict[Stack, int]]]
"""Each row's share of the height, and each of its stacks' share of the whole width, in per cent."""


class Board(QMainWindow):
    clicked = Signal(str)
    """The name of a channel."""

    def __init__(self, store: QSettings) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setDockOptions(QMainWindow.DockOption.AllowNestedDocks | QMainWindow.DockOption.AllowTabbedDocks)
        self._store, self._blind, self._placed = store, False, False
        self.traces, self.states, self.scalp = TracesPanel(), StatesPanel(), ScalpPanel()
        self.evoked, self.matrix, self.trees = EvokedPanel(), MatrixPanel(), TreesPanel()
        self.counts, self.evidence, self.order = CountsPanel(), EvidencePanel(), OrderPanel()
        self.entropy, self.epochs = EntropyPanel(), EpochsPanel()
        self.contrast, self.task = ContrastPanel(), TaskPanel()
        self.panels = self._allowed()
        for panel in self.panels:
            self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, panel)
            panel.hide()
        for canvas in (self.traces.sweep, self.scalp.head, self.contrast.head):
            canvas.clicked.connect(self.clicked)

    def set_view(self, view: View) -> None:
        if view.blind != self._blind:
            self.remember()
            self._blind = view.blind
            if self._placed:
                self._recall()
        allowed = self._allowed()
        for panel in self.panels:
            panel.toggleViewAction().setEnabled(panel in allowed)
            panel.set_view(view if panel in allowed else View())

    def remember(self) -> None:
        if self._placed:
            self._store.setValue(self._key(), self.saveState(LAYOUT_VERSION))

    def reset(self) -> None:
        for panel in self.panels:
            self.removeDockWidget(panel)
        columns = self._standard()
        tops = [[[stack[0] for stack in row] for _, row in column] for column in columns]
        self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, self.traces)
        self._split(_ACROSS, [column[0][0] for column in tops])
        for column in tops:
            self._split(_DOWN, [row[0] for row in column])
            for row in column:
                self._split(_ACROSS, row)
        rows = [row for column in columns for row in column]
        for stack in (stack for _, row in rows for stack in row):
            self._stack(*stack)
        widths = {stack[0]: share for _, row in rows for stack, share in row.items()}
        heights = {stack[0]: share for share, row in rows for stack in row}
        for shares, way, whole in ((widths, _ACROSS, self.width()), (heights, _DOWN, self.height())):
            self.resizeDocks(list(shares), [whole * share // 100 for share in shares.values()], way)

    def showEvent(self, event: QShowEvent) -> None:
        # Sizes are shares of the board's own, which is settled only once it is on the screen.
        if not self._placed:
            self._placed = True
            QTimer.singleShot(0, self, self._recall)

    def _standard(self) -> list[Column]:
        """The recording on the left, the paper's method in the middle and the waves on the right."""
        if self._blind:
            return [
                [(72, {(self.traces,): 60}), (28, {(self.states,): 60})],
                [
                    (44, {(self.evoked,): 40}),
                    (26, {(self.counts,): 40}),
                    (30, {(self.epochs,): 18, (self.task,): 22}),
                ],
            ]
        if self.height() < _TALL:
            return [
                [
                    (60, {(self.traces, self.states, self.epochs, self.task): 25}),
                    (40, {(self.evidence,): 25}),
                ],
                [
                    (50, {(self.scalp,): 19, (self.matrix,): 20}),
                    (50, {(self.trees, self.order, self.counts, self.entropy): 39}),
                ],
                [(50, {(self.evoked,): 36}), (50, {(self.contrast,): 36})],
            ]
        return [
            [(56, {(self.traces,): 25}), (20, {(self.states,): 25}), (24, {(self.epochs, self.task): 25})],
            [
                (38, {(self.scalp,): 19, (self.matrix,): 20}),
                (38, {(self.trees,): 39}),
                (24, {(self.order,): 17, (self.counts, self.entropy): 22}),
            ],
            [(38, {(self.evoked,): 36}), (38, {(self.contrast,): 36}), (24, {(self.evidence,): 36})],
        ]

    def _allowed(self) -> list[Panel]:
        stacks = [stack for column in self._standard() for _, row in column for stack in row]
        return [panel for stack in stacks for panel in stack]

    def _stack(self, top: Panel, *others: Panel) -> None:
        for panel in others:
            self.tabifyDockWidget(top, panel)
            panel.show()
        top.raise_()

    def _split(self, way: Qt.Orientation, panels: list[Panel]) -> None:
        panels[0].show()
        for before, panel in pairwise(panels):
            self.splitDockWidget(before, panel, way)
            panel.show()

    def _key(self) -> str:
        return "blind-layout" if self._blind else "layout"

    def _recall(self) -> None:
        state = self._store.value(self._key())
        if not isinstance(state, QByteArray):
            self.reset()
        elif self.restoreState(state, 1):
            self._stack(self.epochs, self.task)
            self._stack(self.evoked, self.contrast)
        elif not self.restoreState(state, LAYOUT_VERSION):
            self.reset()
        for panel in set(self.panels) - set(self._allowed()):
            panel.hide()
