"""The tree that made the stimuli, beside the tree retrieved from the EEG."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt

from eegprint.gui import theme, widgets
from eegprint.gui.canvas import CENTRE, LEFT, Canvas, Painter
from eegprint.gui.panels.panel import Panel, no_clusters, no_epochs
from eegprint.gui.view import View


class TreesPanel(Panel):
    def __init__(self) -> None:
        explanation = (
            "Under each context are the strings that end in it, coloured by cluster. If the EEG tracks the "
            "tree, each context has one colour of its own. Contexts that both trees have are in bold. "
            "Agreement is 1 if the clusters are the contexts, and 0 by chance. The order is that of the "
            "sequence of clusters."
        )
        super().__init__("Context trees", explanation)
        self.stimulus, self.retrieved = Tree(), Tree()
        self.fill(widgets.row(self.stimulus, self.retrieved, spacing=18))

    def present(self, view: View) -> str | None:
        if view.result is None or not view.channel.strings:
            return no_epochs(view)
        channel, tree = view.channel, view.result.tree
        true = tree.contexts if tree else ()
        found = channel.tree or (("",) if channel.order is not None else ())
        shared = set(true) & set(found)
        self.stimulus.set(view, f"Stimuli: {tree.name}" if tree else "Stimuli", true, shared, "Not known.")
        reason = no_clusters(view)
        self.retrieved.set(view, f"Retrieved: {view.title}", found, shared, reason)
        notes = [f"{len(view.clusters)} clusters"] if view.clusters else []
        if channel.agreement is not None:
            notes.append(f"agreement {channel.agreement:.2f}")
        if channel.order is not None:
            notes.append(f"order {channel.order}")
        if notes and not view.snapshot.final:
            notes.append("provisional")
        self.note.setText(" · ".join(notes))
        self.footnote.setText(view.caution)
        return None


class Tree(Canvas):
    """The root is at the top. Each step down looks one stimulus further back."""

    def __init__(self) -> None:
        super().__init__()
        self.set(View(), "", (), set(), "")

    def set(self, view: View, title: str, contexts: Sequence[str], shared: set[str], reason: str) -> None:
        self.view, self.title, self.shared, self.reason = view, title, shared, reason
        strings = [view.channel.strings[n] for n in view.by_cluster()]
        self.leaves = {
            context: [s for s in strings if s.endswith(context) or context.endswith(s)]
            for context in sorted(contexts, key=lambda context: context[::-1])
        }
        self.update()

    def draw(self, painter: Painter, area: QRectF) -> None:
        painter.text(QRectF(2, 0, area.width(), 14), self.title, align=LEFT, pixels=self.pixels)
        if not self.leaves:
            painter.drawText(area.adjusted(12, 0, -12, 0), CENTRE | Qt.TextFlag.TextWordWrap, self.reason)
            return
        area, line = area.adjusted(0, 20, 0, 0), self.pixels + 5
        height = max(map(len, self.leaves))
        step = min(70.0, max(area.height() - 3 * line, area.height() / 2) / height) if height else 0.0
        room = {
            context: max(1, int((area.height() - len(context) * step - line) // line))
            for context in self.leaves
        }
        columns = {c: max(1, math.ceil(len(strings) / room[c])) for c, strings in self.leaves.items()}
        # Where columns would be too narrow to read, each context gets one, of unnamed and flatter chips.
        if area.width() < sum(columns.values()) * painter.width_of("0" * (height + 1), self.pixels - 1):
            columns = dict.fromkeys(columns, 1)
        width = min(area.width() / sum(columns.values()), 8.0 * self.pixels)
        left, places = area.center().x() - width * sum(columns.values()) / 2, {}
        for context in self.leaves:
            places[context] = QPointF(left + columns[context] * width / 2, area.top() + len(context) * step)
            left += columns[context] * width
        self._branch(painter, "", places, area.top(), step)
        for context, place in places.items():
            rows = math.ceil(len(self.leaves[context]) / columns[context])
            pitch = min(line, line * room[context] / max(rows, 1))
            self._leaf(painter, context, place, columns[context], width, pitch)

    def _branch(
        self, painter: Painter, node: str, leaves: dict[str, QPointF], top: float, step: float
    ) -> QPointF:
        """Draws all that hangs from a node, and returns its place."""
        if node in leaves:
            return leaves[node]
        children = sorted({leaf[-len(node) - 1 :] for leaf in leaves if leaf.endswith(node)})
        ends = [self._branch(painter, child, leaves, top, step) for child in children]
        place = QPointF((ends[0].x() + ends[-1].x()) / 2, top + len(node) * step)
        for end in ends:
            painter.line(place, end, theme.FAINT)
        painter.shape(QRectF(place.x() - 2.5, place.y() - 2.5, 5, 5), theme.MUTED, radius=2.5)
        return place

    def _leaf(
        self, painter: Painter, context: str, place: QPointF, columns: int, width: float, pitch: float
    ) -> None:
        line = self.pixels + 5
        name, shared = context or "root", context in self.shared
        label = QRectF(place.x() - width * columns / 2, place.y(), width * columns, line)
        if painter.width_of(name, self.pixels) <= label.width():
            painter.text(label, name, theme.INK if shared else theme.MUTED, pixels=self.pixels, bold=shared)
        self.tips.append((label, f"Context {name}"))
        # Strings in several columns draw together, to stand apart from the next context's.
        if columns > 1:
            width -= 8 / columns
        width = min(width, 4.0 * self.pixels)
        corner = QPointF(place.x() - width * columns / 2, place.y() + line)
        for n, string in enumerate(self.leaves[context]):
            needed = max(painter.width_of(text, self.pixels - 1) for text in (string, "0" * len(string)))
            chip = QRectF(0, 0, max(1.0, min(width - 2, needed + 14)), 0.87 * pitch)
            chip.moveCenter(corner + QPointF((n % columns + 0.5) * width, (n // columns + 0.5) * pitch))
            colour = self.view.colours.get(string, theme.LINE)
            painter.shape(chip, colour, radius=pitch / 5)
            if needed <= chip.width() and pitch == line:
                painter.text(chip, string, theme.ink_on(colour), pixels=self.pixels - 1)
            self.tips.append((chip, f"String {string}"))
