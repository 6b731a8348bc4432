"""The real pipeline's snapshots, and a feed that gives them to a window by hand."""

from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from eegprint.core.records import Chunk
from eegprint.core.results import Snapshot
from eegprint.core.settings import Settings
from eegprint.core.tree import built_in
from eegprint.live.feed import Status, Traces
from eegprint.live.trace_buffer import TraceBuffer
from eegprint.offline.simulate import simulate
from eegprint.pipeline.pipeline import Pipeline, run
from eegprint.stream.simulator.profile import Profile
from eegprint.stream.simulator.recording import simulated_recording

HTML = "<b>T7</b>&"
CHANNELS = ("Fp1", "Fz", "C3", "C4", "O1", HTML)
RUNNING = Status("running", "amplifier")
LEFT = Qt.MouseButton.LeftButton


@cache
def course(kind="context", stimuli=300, conditions=("ternary",), **settings):
    """The real pipeline's snapshots as a recording goes on, and its last traces. O1 is flat."""
    profile = Profile(kind=kind, channels=CHANNELS, planted=("C3", "C4"), sfreq=250, blinks_per_minute=0)
    pipeline, scope, snapshots = Pipeline(Settings(**settings)), TraceBuffer(), []
    pipeline.detail(["C3"])
    for record in simulated_recording(profile, stimuli, {name: built_in(name) for name in conditions}):
        if isinstance(record, Chunk):
            record.data[CHANNELS.index("O1")] = 0
        pipeline.push(record)
        scope.push(record)
        if len(pipeline.outcomes) >= 30 + 50 * len(snapshots):
            while pipeline.refine():
                pass
            snapshots.append(pipeline.snapshot())
    return [*snapshots, pipeline.finish()], scope.traces()


@cache
def reversal():
    """A participant who follows surprise, two thirds of the way through the protocol of that name."""
    recording = simulate("surprise", protocol="reversal", channels=CHANNELS[:5], sfreq=125, per_bit_uv=8)
    pipeline = Pipeline(recording.settings)
    for record in recording.records():
        pipeline.push(record)
        if len(pipeline.outcomes) >= 1000:
            break
    while pipeline.refine():
        pass
    return pipeline.snapshot()


def final_of(recording, **settings):
    return run(recording.records(), recording.settings.changed(**settings)).finish()


@dataclass
class HandFeed:
    newest: Snapshot
    shown: Traces | None
    state: Status = RUNNING
    stopped: bool = False
    detailed: tuple[str, ...] = ()

    def snapshot(self):
        return self.newest

    def traces(self):
        return self.shown

    def status(self):
        return self.state

    def detail(self, channels):
        self.detailed = channels

    def stop(self):
        self.stopped = True


def give(window, snapshot):
    window.feed.newest = snapshot
    window.draw_results()
    window.refresh()
    window.grab()


def click(qtbot, canvas, name):
    canvas.grab()
    qtbot.mouseClick(canvas, LEFT, pos=canvas.targets[name].center().toPoint())


def words(window):
    return " ".join(label.text() for label in window.findChildren(QLabel) if label.isVisible())


def places(window):
    return {panel.windowTitle(): panel.geometry() for panel in window.board.panels if panel.isVisible()}
