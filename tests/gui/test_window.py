from dataclasses import dataclass, replace
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QSettings, Qt
from PySide6.QtGui import QColor, QImage, QTextDocument
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLabel, QMessageBox

from eegprint.core.channels import PUBLISHED_ELECTRODES
from eegprint.core.config import config_folder
from eegprint.core.palette import VERDICT_COLOURS
from eegprint.core.records import Chunk
from eegprint.core.results import BlinkFinding, Snapshot
from eegprint.core.settings import Settings
from eegprint.core.tree import built_in
from eegprint.gui import board, theme, widgets
from eegprint.gui.head import Dot, HeadMap
from eegprint.gui.view import steady_colours
from eegprint.gui.window import Window
from eegprint.live.feed import Status, Traces
from eegprint.live.trace_buffer import TraceBuffer
from eegprint.pipeline.pipeline import Pipeline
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


@dataclass
class HandFeed:
    newest: Snapshot
    shown: Traces | None
    state: Status = RUNNING
    stopped: bool = False

    def snapshot(self):
        return self.newest

    def traces(self):
        return self.shown

    def status(self):
        return self.state

    def stop(self):
        self.stopped = True


@pytest.fixture
def opened(qtbot):
    def open_window(snapshots=(), traces=None):
        window = Window(HandFeed(Snapshot(), traces))
        qtbot.addWidget(window)
        window.resize(1366, 730)
        window.show()
        qtbot.waitUntil(window.board.traces.isVisible)
        for snapshot in snapshots:
            give(window, snapshot)
        give(window, window.feed.newest)
        return window

    return open_window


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


def test_an_empty_window_fits_a_laptop_and_each_panel_says_why_it_is_empty(opened):
    window = opened()
    assert window.size().toTuple() == (1366, 730)
    assert all(panel.placeholder.isVisible() and panel.placeholder.text() for panel in window.board.panels)
    assert "SIMULATED" not in words(window)


def test_a_history_result_fills_every_panel(opened):
    window = opened(*course())
    view, panels = window.view, window.board
    assert view.name in ("C3", "C4")
    assert window.banner.verdict.text() == "History"
    assert view.channel.sentence() in window.banner.sentence.text()
    assert window.banner.figures["clusters"].text() == str(len(view.channel.clusters))
    assert window.banner.figures["order"].text() == str(view.channel.order)
    assert "SIMULATED" in words(window)
    assert not any(panel.placeholder.isVisible() for panel in panels.panels)
    assert set(panels.trees.stimulus.leaves) == set(built_in("ternary").contexts)
    assert set(panels.trees.retrieved.leaves) == set(view.channel.tree)
    assert list(panels.evidence.curves[1].xData) == [look.stimuli for look in view.channel.looks]
    assert panels.order.curve.yData[-1] == view.channel.order
    assert panels.order.curve.xData[[0, -1]] == pytest.approx([80, 300], abs=10)
    assert sum(bar.value for bar in panels.epochs.bars.bars) == 300
    assert [bar.value for bar in panels.entropy.bars.bars] == [
        built_in("ternary").entropy_rate(),
        view.result.bits_per_symbol,
        view.channel.bits_per_symbol,
    ]
    assert {text.split(":")[0] for _, text in panels.counts.bars.tips if "rare" in text} == set(
        view.channel.rare_strings
    )


def test_each_curve_is_the_mean_epoch_of_the_cluster_whose_colour_it_has(opened):
    window = opened(*course())
    channel = window.view.channel
    curves = {curve.opts["pen"].color().name().upper(): curve.yData for curve in window.board.evoked.curves}
    assert len(curves) == len(channel.clusters) > 3
    for cluster in channel.clusters:
        rows = [channel.strings.index(string) for string in cluster]
        mean = sum(channel.evoked[n] * channel.counts[n] for n in rows) / sum(channel.counts[n] for n in rows)
        np.testing.assert_allclose(curves[window.view.colours[cluster[0]]], mean * 1e6, atol=1e-9)


@pytest.mark.parametrize(("mode", "field"), [("Distance", "distances"), ("Stability", "stability")])
def test_the_matrix_keeps_clusters_together_and_each_value_with_its_pair(qtbot, opened, mode, field):
    window = opened(*course())
    qtbot.mouseClick(window.board.matrix.tabs[mode], LEFT)
    matrix, channel = window.board.matrix.matrix, window.view.channel
    for cluster in channel.clusters:
        assert np.ptp([matrix.strings.index(string) for string in cluster]) == len(cluster) - 1
    matrix.grab()
    tips = {matrix.tip_at(QPointF(x, y)) for x in range(0, 260, 4) for y in range(0, 230, 4)}
    assert tips - {""} == {
        f"{one} and {other}: {getattr(channel, field)[n, m]:.3f}"
        for n, one in enumerate(channel.strings)
        for m, other in enumerate(channel.strings)
    }


def test_what_is_provisional_is_said_until_the_end(opened):
    snapshots, _ = course()
    window = opened(snapshots[:1])
    assert f"first verdict comes at {window.view.result.next_look} stimuli" in words(window)
    give(window, snapshots[2])
    assert "provisional" in words(window)
    assert f"next look at {window.view.result.next_look}" in words(window)
    give(window, snapshots[-1])
    assert "provisional" not in words(window)
    assert "Final" in words(window)


def test_noise_shows_no_clusters_and_no_order(opened):
    window = opened(*course("none", 130))
    assert (window.view.name, window.banner.verdict.text()) == ("Fz", "No evidence")
    assert [window.banner.figures[name].text() for name in ("clusters", "order")] == ["–", "–"]
    assert not window.view.colours
    assert not window.board.trees.retrieved.leaves


def test_a_reproduction_is_labelled(opened):
    assert "REPRODUCTION" not in words(opened(*course("none", 130)))
    assert "REPRODUCTION" in words(opened(*course("none", 80, method="paper", directions=16)))


def test_the_channel_follows_the_evidence_until_the_user_chooses(qtbot, opened):
    snapshots, traces = course()
    window = opened(snapshots[:1], traces)
    assert window.view.name == "Fz"
    give(window, snapshots[2])
    assert window.view.name in ("C3", "C4")
    click(qtbot, window.board.scalp.head, "Fp1")
    give(window, snapshots[-1])
    assert window.view.name == window.channels.currentText() == "Fp1"
    click(qtbot, window.board.traces.sweep, "O1")
    assert "flat" in window.banner.sentence.text()
    qtbot.keyClick(window.channels, Qt.Key.Key_Up)
    assert window.view.name == "C4"


def test_the_condition_follows_the_stimuli_until_the_user_chooses(qtbot, opened):
    snapshots, _ = course("last-stimulus", 80, ("ternary", "independent"))
    window = opened(snapshots[:-1])
    assert window.view.condition == "independent"
    qtbot.keyClick(window.conditions, Qt.Key.Key_Up)
    give(window, snapshots[-1])
    assert window.view.result.tree.name == "ternary"
    assert window.banner.verdict.text() == "Last stimulus"


def test_the_head_is_painted_in_each_verdicts_colour(opened):
    window = opened(*course())
    head = window.board.scalp.head
    image = head.grab().toImage()
    for name in ("C3", "Fp1"):
        spot = head.targets[name].center().toPoint() - QPoint(0, 9)
        assert image.pixelColor(spot) == QColor(VERDICT_COLOURS[window.view.result.channels[name].verdict])
    assert head.targets["Fp1"].y() < head.targets["O1"].y()
    assert head.targets["C3"].x() < head.targets["C4"].x()
    assert head.electrodes["O1"].crossed


@pytest.mark.parametrize("mode", ["Evidence", "Agreement"])
def test_an_electrode_that_responds_is_brighter(qtbot, opened, mode):
    scalp = opened(*course()).board.scalp
    qtbot.mouseClick(scalp.tabs[mode], LEFT)
    silent, responding = (QColor(scalp.head.electrodes[name].colour or "black") for name in ("Fp1", "C3"))
    assert responding.lightness() > 150 > silent.lightness()


@pytest.mark.parametrize(
    "names",
    [
        ["Cz"],
        ["EEG"],
        [*PUBLISHED_ELECTRODES, "left mastoid", "EX2"],
        [f"E{n}" for n in range(1, 129)],
        [f"{bank}{n}" for bank in "ABCDEFGH" for n in range(1, 33)],
    ],
    ids=len,
)
def test_every_electrode_can_be_clicked(qtbot, names):
    head, clicked = HeadMap(), []
    qtbot.addWidget(head)
    head.resize(260, 200)
    head.set({name: Dot(None, "") for name in names})
    head.clicked.connect(clicked.append)
    head.grab()
    for name in names:
        spot = head.targets[name].center().toPoint()
        assert head.rect().contains(spot)
        qtbot.mouseClick(head, LEFT, pos=spot)
    assert clicked == names


def test_colours_hold_as_clusters_split_merge_and_are_renumbered():
    first = steady_colours([["a", "b", "c"], ["d"]], {})
    split = steady_colours([["d"], ["c"], ["a", "b"]], first)
    assert [split[string] for string in "abd"] == [first[string] for string in "abd"]
    assert len(set(split.values())) == 3
    assert steady_colours([["d"], ["c", "a", "b"]], split) == first


def test_traces_scroll_to_the_chosen_channel_and_carry_their_marks(qtbot, opened):
    names, times = tuple(f"A{n}" for n in range(256)), 100 + np.arange(1000) / 125
    data = np.random.default_rng(0).normal(0, 1e-5, (256, 1000))
    data[:, 500], data[7] = np.nan, np.nan
    window = opened(
        [Snapshot(blink_times=(50.0, times[-1] - 2))], Traces(names, times, data, ((times[-1] - 1, 2),))
    )
    panel = window.board.traces
    assert 15 < len(panel.sweep.names) < 40
    assert (panel.sweep.marks, panel.sweep.blinks) == ([(-1, 2)], [-2])
    window.choose_channel("A200")
    assert "A200" in panel.sweep.names
    panel.scroll_bar.setValue(0)
    give(window, Snapshot())
    assert panel.sweep.names[0] == "A0"
    for turn in (120, -120):
        QTest.wheelEvent(window.windowHandle(), panel.mapTo(window, QPoint(200, 200)), QPoint(0, turn))
    assert panel.sweep.names[0] == "A3"
    qtbot.mouseClick(panel.tabs["All"], LEFT)
    assert panel.sweep.names == names


def test_blind_mode_shows_nothing_of_the_result(opened):
    snapshots, traces = course()
    window = opened(traces=traces)
    window.blind.trigger()
    give(window, snapshots[-1])
    assert set(places(window)) == {"EEG", "State", "Evoked response", "Strings", "Epochs"}
    assert not window.board.scalp.toggleViewAction().isEnabled()
    assert (window.view.name, len(window.board.evoked.curves), window.view.colours) == ("Fz", 1, {})
    assert "depends" not in words(window)
    window.blind.trigger()
    assert len(places(window)) == len(window.board.panels)
    assert window.banner.verdict.text() == "History"


def test_trouble_lag_and_time_left_are_shown(opened):
    window = opened([Snapshot(problem="No markers were found.")])
    window.feed.state = Status("stalled", "amp", "The EEG has stopped.", False, "out/P01.xdf", 7.2, 800, 125)
    window.refresh()
    for text in ("Stalled", "has stopped. No markers", "Recording to P01.xdf", "7 s behind", "2:05 left"):
        assert text in words(window)
    window.feed.state = replace(window.feed.state, phase="failed")
    window.refresh()
    assert "Saved in P01.xdf" in words(window)
    assert not window.stop.isEnabled()


def test_a_pause_is_an_alarm_only_if_a_fault_caused_it(opened):
    window = opened()
    for fault in (False, True):
        window.draw_status(Status("paused", "amp", "The sound is paused.", fault=fault))
        assert (theme.ALARM in window.notices.trouble.styleSheet()) == fault


def test_early_panels_do_not_deny_the_epochs_that_there_are(opened):
    early = course()[0][0]
    window = opened([replace(early, final=True)])
    assert early.results["ternary"].used and "No usable epochs" not in words(window)


def test_every_warning_can_be_read_and_one_about_the_eyes_comes_first(qtbot, opened):
    final = course()[0][-1]
    blinks = BlinkFinding(40, {}, 0.001, "Blinks follow the stimuli.")
    result = replace(final.results["ternary"], warnings=("One.", "Two."), blinks=blinks)
    window = opened([replace(final, results={"ternary": result})])
    assert "Blinks follow" in words(window)
    assert "Two." not in words(window)
    qtbot.mouseClick(window.notices.more, LEFT)
    qtbot.waitUntil(lambda: "Two." in words(window))


def test_many_strings_are_drawn_in_the_smallest_window(opened):
    window = opened(*course("last-stimulus", 130, ("independent",), depth=4))
    window.resize(window.minimumSizeHint())
    give(window, window.feed.newest)
    strings = window.view.channel.strings
    assert len(strings) > 50
    assert {f"String {string}" for string in strings} <= {
        text for _, text in window.board.trees.stimulus.tips
    }


def test_users_text_stays_text(opened):
    window = opened(*course())
    window.feed.state = Status("running", HTML, HTML, recording=HTML)
    window.choose_channel(HTML)
    window.refresh()
    holding = [label for label in window.findChildren(QLabel) if HTML in label.text()]
    assert len(holding) >= 4
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in holding)
    for tooltip in (window.footer.recording.toolTip(), widgets.tip(HTML)):
        (document := QTextDocument()).setHtml(tooltip)
        assert document.toPlainText() == HTML


def test_stop_and_close_stop_the_feed_and_the_space_bar_does_not(qtbot, opened):
    window = opened()
    qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Space)
    assert not window.feed.stopped
    qtbot.mouseClick(window.stop, LEFT)
    assert window.feed.stopped
    other = opened()
    other.close()
    assert other.feed.stopped


def test_the_layout_is_remembered_and_can_be_reset(qtbot, opened):
    window = opened()
    qtbot.wait(50)
    standard = places(window)
    window.board.order.close()
    window.board.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, window.board.traces)
    window.close()
    again = opened()
    assert "Order" not in places(again)
    assert places(again)["EEG"].x() > places(again)["Matrix"].x()
    again.reset_layout.trigger()
    qtbot.wait(50)
    for name, place in standard.items():
        assert places(again)[name].getRect() == pytest.approx(place.getRect(), abs=2)


@pytest.mark.parametrize("fault", ["another version", "damaged"])
def test_a_layout_that_cannot_be_used_gives_the_standard_one(opened, monkeypatch, fault):
    window = opened()
    window.board.order.close()
    window.close()
    if fault == "damaged":
        store = QSettings(str(config_folder() / "window.ini"), QSettings.Format.IniFormat)
        for key in store.allKeys():
            store.setValue(key, "nonsense")
    else:
        monkeypatch.setattr(board, "LAYOUT_VERSION", board.LAYOUT_VERSION + 1)
    assert "Order" in places(opened())


def test_every_panel_is_saved_as_a_labelled_drawing(opened, tmp_path):
    window = opened(*course())
    window.choose_channel(HTML)
    for panel in window.board.panels:
        panel.save(path := tmp_path / "panel.svg")
        text = "".join(ElementTree.parse(path).getroot().itertext())
        assert panel.windowTitle() in text
        assert f"SIMULATED · ternary · {HTML}" in text


def test_saving_through_the_dialog_writes_a_picture_or_says_why_not(opened, tmp_path):
    panel = opened(*course()).board.evoked
    panel.menu.actions()[0].trigger()
    dialog = panel.findChild(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "evoked.png"))
    image = QImage(str(tmp_path / "evoked.png"))
    assert image.width() == 2 * panel.width()
    painted = {image.pixelColor(image.width() // 2, y).name().upper() for y in range(image.height())}
    assert len(painted & set(panel.view.colours.values())) >= 3
    dialog.fileSelected.emit(str(tmp_path / "no such folder" / "evoked.png"))
    assert "another folder" in panel.findChild(QMessageBox).text()
