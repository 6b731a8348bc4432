"""What `demo`, `watch` and `run` share: their options, their wait for the end, and their result."""

import contextlib
import functools
import json
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eegprint.cli.options import Command
from eegprint.cli.output import emit, summary, tell
from eegprint.cli.reading import TRIGGER_MASK
from eegprint.core.errors import InputError

if TYPE_CHECKING:
    from eegprint.core.protocol import Protocol
    from eegprint.live.analyst import Findings
    from eegprint.live.supervisor import LiveSession
    from eegprint.stream.sources.biosemi import ActiView

headless_option = click.option("--headless", is_flag=True, help="Run without a window.")
out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="recordings",
    help="The folder for the recording, its result and its report.",
)


def amplifier_options(command: Command) -> Command:
    """Adds the options that say where the EEG comes from. The command gets `inputs` and `wait`."""

    @click.option("--lsl", "name", metavar="NAME", help="The LSL stream of the EEG.  [default: the only one]")
    @click.option("--biosemi", metavar="HOST:PORT", help="Take the EEG from ActiView's TCP server instead.")
    @click.option("--n-channels", type=click.IntRange(2, 313), help="ActiView's channels, counting Status.")
    @click.option("--sfreq", type=click.FloatRange(100, 16_384), help="ActiView's sample rate in Hz.")
    @click.option(
        "--units", metavar="V|mV|uV", help="The unit of the EEG, if the stream lacks or mistakes it."
    )
    @click.option("--trigger-mask", **TRIGGER_MASK)
    @click.option("--network", is_flag=True, help="Look for LSL streams on other computers too.")
    @click.option(
        "--wait",
        type=click.FloatRange(min=1),
        default=15.0,
        metavar="SECONDS",
        help="With --headless, how long to wait for missing streams.",
    )
    @functools.wraps(command)
    def collect(
        name: str | None,
        biosemi: str | None,
        n_channels: int | None,
        sfreq: float | None,
        units: str | None,
        trigger_mask: int | None,
        network: bool,
        **values: Any,
    ) -> Any:
        from eegprint.core import lsl
        from eegprint.live.recorder import Inputs
        from eegprint.stream.units import volts_per_unit

        if units is not None and volts_per_unit(units) is None:
            raise click.BadParameter(f"'{units}' is none of V, mV and uV.", param_hint="--units")
        if biosemi and (name or units):
            raise click.UsageError("--lsl and --units are for LSL streams. Leave them or --biosemi out.")
        if not biosemi and (n_channels or sfreq):
            raise click.UsageError("--n-channels and --sfreq go with --biosemi HOST:PORT.")
        lsl.configure(network)
        eeg = _actiview(biosemi, n_channels, sfreq) if biosemi else name
        return command(inputs=Inputs(eeg, units=units, trigger_mask=trigger_mask), **values)

    return collect


def _actiview(address: str, n_channels: int | None, sfreq: float | None) -> "ActiView":
    from eegprint.stream.sources.biosemi import ActiView

    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise click.BadParameter(
            f"write '{address}' as HOST:PORT, such as localhost:8888.", param_hint="--biosemi"
        )
    if not (n_channels and sfreq and sfreq > 0):
        raise click.UsageError(
            "ActiView sends bare samples, so give --n-channels (counting Status) and --sfreq."
        )
    return ActiView(host.strip("[]"), int(port), n_channels, sfreq)


def review(protocol: "Protocol") -> None:
    """Says before the first sound what the analysis would only find at the end."""
    k = protocol.settings.k or 0
    for condition, tree in protocol.trees.items():
        if k > (strings := len(tree.strings(protocol.settings.depth))):
            raise InputError(
                f"k is {k}, but {condition} has {strings} strings. Choose a k of at most {strings}."
            )
        if caveat := tree.caveat():
            tell(f"{condition}: {caveat}")


class Interrupts:
    """Counts Ctrl-C and its kin, so that none breaks into the start or the end of a session."""

    def __init__(self) -> None:
        self.count = 0

    def __bool__(self) -> bool:
        return self.count > 0

    def __call__(self, *_: object) -> None:
        self.count += 1


@contextlib.contextmanager
def interrupts() -> Iterator[Interrupts]:
    from eegprint.live.child import STOP_SIGNALS

    received = Interrupts()
    # Under nohup, a closed terminal is meant to change nothing.
    numbers = [n for n in STOP_SIGNALS if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, received) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def follow(session: "LiveSession", received: Interrupts, headless: bool) -> None:
    """Shows the session until it has ended. An interrupt ends it, and a later one gives up the analysis."""
    try:
        if headless:
            narrate(session, received)
        else:
            from eegprint.gui.app import show

            show(session, should_close=lambda: bool(received))
    finally:
        see_out(session, received)


def see_out(session: "LiveSession", received: Interrupts) -> None:
    session.stop()
    if not session.wait(1):
        # A signal sent to the whole group may arrive twice, so only those after this line count.
        received.count = 0
        with contextlib.suppress(OSError):
            tell("Finishing the analysis. Another Ctrl-C skips it and keeps the recording.")
    while not session.wait(0.1):
        if received:
            session.abandon()


def narrate(session: "LiveSession", received: Interrupts) -> None:
    from tqdm import tqdm

    told: set[str] = set()
    status = session.status()
    with tqdm(total=status.stimuli_planned, unit="stimuli", disable=None) as bar:
        while not (received or session.wait(0.1)):
            status = session.status()
            recording = (
                f"Recording {status.source} to {status.recording}"
                if status.source and status.recording
                else ""
            )
            message = "" if status.phase == "failed" else status.message
            # A count that has gone up is no news.
            texts = filter(None, (recording, message, session.snapshot().problem))
            news = {" ".join(sorted(re.findall(r"[^\W\d]+", text))): text for text in texts}
            for gist, text in news.items():
                if gist not in told:
                    bar.write(text, sys.stderr)
            told = set(news)
            bar.update((session.sound.total_played if session.sound else session.stimuli) - bar.n)


def report(session: "LiveSession", as_json: bool, blind: bool = False) -> None:
    """Prints the result of a session that has ended, or raises what went wrong."""
    path = session.status().recording
    kept = f" The recording is kept in {path}." if path and path not in (session.failure or "") else ""
    snapshot = session.snapshot()
    if session.stopped and not snapshot.final and not session.stimuli and (session.presenter or not path):
        if as_json:
            raise InputError(f"Stopped before the first stimulus, so there is no result.{kept}")
        tell(f"Stopped before the first stimulus.{kept}")
    elif session.failure or not snapshot.final:
        raise InputError(f"{session.failure or 'Nothing was recorded.'}{kept}")
    else:
        saved = _result_path(session.job.path)
        emit(json.loads(saved.read_text(encoding="utf-8")), "Done." if blind else summary(snapshot), as_json)
        tell(f"The recording, its result and its report are in {saved.with_suffix('')}*")


def conclude(findings: "Findings") -> None:
    """Writes the result and the report beside the recording. It runs in the analysis process."""
    from eegprint.offline.report import write_report
    from eegprint.stream.xdf.log import NoteEntry

    recordings = findings.recordings
    path, about = recordings[-1].path, recordings[-1].header
    notes = [entry for recording in recordings for entry in recording.entries(NoteEntry)]
    document = findings.snapshot.to_dict() | {"recording": str(path)}
    document.setdefault("warnings", [text for recording in recordings for text in recording.warnings])
    if not _result_path(path).exists():  # an analysis that was restarted may have got this far before
        partial = path.with_suffix(".json.partial")
        partial.write_text(json.dumps(document, allow_nan=False), encoding="utf-8")
        partial.rename(_result_path(path))
    details = {
        "Participant": about.participant,
        "Protocol": (about.protocol or {}).get("name"),
        "Seeds of the runs": ", ".join(str(run["seed"]) for run in (about.plan or {}).get("runs", ())),
        "Notes": "; ".join(f"{entry.utc[11:19]} UTC {entry.text}" for entry in notes),
    }
    write_report(
        findings.snapshot,
        path.with_name(f"{path.stem}-report"),
        title=about.participant or path.stem,
        sources=[recording.path.name for recording in recordings],
        details={label: text for label, text in details.items() if text},
        acquisition=findings.acquisition,
        outcomes=findings.outcomes,
    )


def _result_path(recording: Path) -> Path:
    return recording.with_suffix(".json")
