"""The first page of a session: who the participant is, and which stream carries their EEG."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QWidget

from eegprint.core.errors import InputError
from eegprint.gui import widgets
from eegprint.live.experiment import Session


class StartPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._offered: tuple[str, ...] | None = None
        self.participant = QLineEdit(placeholderText="A code such as P01, not a name")
        self.participant.returnPressed.connect(self._begin)
        self.sources = QListWidget()
        self.sources.setFixedHeight(110)
        self.advice = widgets.Label(style="muted", wrap=True)
        self.problem = widgets.Label(style="problem", wrap=True)
        self.begin = widgets.Button("Begin recording", self._begin, "primary")
        protocol = session.protocol
        conditions = ", ".join(condition.name for condition in protocol.conditions)
        again = "An interrupted session with this ID is continued. Nothing is overwritten."
        card = widgets.box(
            widgets.column(
                widgets.Label("New session", "heading"),
                widgets.Label(f"Protocol: {protocol.name}\nConditions: {conditions}", "muted", wrap=True),
                14,
                widgets.Label("Participant ID", "title"),
                self.participant,
                widgets.Label(again, "muted", wrap=True),
                14,
                widgets.Label("EEG stream", "title"),
                self.sources,
                self.advice,
                8,
                self.problem,
                widgets.row(None, self.begin),
                margins=(28, 24, 28, 24),
            ),
            "card",
        )
        card.setFixedWidth(480)
        self.setLayout(widgets.column(None, widgets.row(None, card, None), None))
        self.setFocusProxy(self.participant)

    def refresh(self) -> None:
        if (sources := self._session.sources()) != self._offered:
            chosen = self._source()
            self._offered = sources
            self.sources.clear()
            self.sources.addItems(list(sources))
            # Among several, a guess could record the wrong person.
            for item in self.sources.findItems(chosen or _only(sources), Qt.MatchFlag.MatchExactly):
                item.setSelected(True)
            self.advice.setText(
                "No sound plays until you have checked the signal."
                if sources
                else "Looking for streams. Start the amplifier's own program and its LSL output."
            )
        self.begin.setEnabled(bool(self.participant.text().strip() and self._source()))

    def _source(self) -> str:
        return next((item.text() for item in self.sources.selectedItems()), "")

    def _begin(self) -> None:
        if self.participant.text().strip() and self._source():
            try:
                self._session.begin(self.participant.text().strip(), self._source())
            except (InputError, OSError) as error:
                self.problem.setText(str(error))


def _only(sources: tuple[str, ...]) -> str:
    return sources[0] if len(sources) == 1 else ""
