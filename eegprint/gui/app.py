"""Opens a window and waits until it is closed. Qt is loaded only once it is known to work."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from eegprint.gui.display import require_display
from eegprint.live.feed import Feed

if TYPE_CHECKING:
    from eegprint.gui.window import Window
    from eegprint.live.experiment import Session
    from eegprint.live.replay import Replay


def show(feed: Feed, should_close: Callable[[], bool]) -> None:
    """Shows a feed. Closing the window calls `feed.stop()`."""
    require_display()
    from eegprint.gui.window import Window

    _run(lambda: Window(feed), should_close)


def show_replay(replay: "Replay", should_close: Callable[[], bool]) -> None:
    require_display()
    from eegprint.gui.replay import ReplayWindow

    _run(lambda: ReplayWindow(replay), should_close)


def show_run(session: "Session", should_close: Callable[[], bool]) -> None:
    require_display()
    from eegprint.gui.run.window import RunWindow

    _run(lambda: RunWindow(session), should_close)


def _run(make_window: Callable[[], "Window"], should_close: Callable[[], bool]) -> None:
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    application = QApplication.instance() or QApplication(["eegprint"])
    window = make_window()

    def close_if_asked() -> None:
        if should_close():
            window.close()
            application.exit()

    watch = QTimer(window, interval=100)
    watch.timeout.connect(close_if_asked)
    watch.start()
    window.show()
    application.exec()
    watch.stop()
