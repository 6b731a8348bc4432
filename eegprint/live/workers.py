"""The processes of the presenter, of the demo's participant, and of the search for streams.

Each imports LSL itself, which spares the window's process a slow import.
"""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from eegprint.live.child import Heartbeat, Parent
from eegprint.stimulus.state import Setup

if TYPE_CHECKING:
    from eegprint.stream.simulator.profile import Profile


@dataclass(frozen=True)
class Offer:
    names: tuple[str, ...]


def present(parent: Parent, setup: Setup, recording: Heartbeat) -> None:
    """Obeys commands such as `("set_level", -20)`, and pauses by itself when nothing is recorded."""
    from eegprint.stimulus.presenter import STEP_SECONDS, Presenter

    presenter = Presenter(setup)
    try:
        while not parent.stopping:
            for method, *arguments in parent.commands():
                getattr(presenter, method)(*arguments)
            if not recording:
                presenter.pause()
            presenter.step()
            parent.publish(presenter.state())
            time.sleep(STEP_SECONDS)
    finally:
        presenter.close()
    parent.publish(presenter.state())


def simulate(parent: Parent, profile: "Profile", options: dict[str, Any]) -> None:
    from eegprint.stream.simulator.server import serve

    serve(profile, markers_first=True, should_stop=lambda: parent.stopping, **options)


def search(parent: Parent) -> None:
    from eegprint.stream.sources.lsl import list_streams

    while not parent.stopping:
        names = (stream.name for stream in list_streams() if stream.role == "signals")
        parent.publish(Offer(tuple(dict.fromkeys(names))))
        time.sleep(0.4)
