"""The demo: the processes of a real session, joined over LSL, with a simulated participant."""

import secrets
from collections.abc import Callable
from pathlib import Path

from eegprint.core import lsl
from eegprint.core.protocol import Protocol
from eegprint.live.analyst import Findings
from eegprint.live.archive import new_path
from eegprint.live.recorder import Inputs, Job
from eegprint.live.supervisor import LiveSession
from eegprint.stimulus.schedule import duration, make_plan
from eegprint.stimulus.state import Setup
from eegprint.stream.simulator.profile import Kind, Profile
from eegprint.stream.xdf import Header


def start_demo(
    protocol: Protocol, kind: Kind, speed: float, out: Path, conclude: Callable[[Findings], None]
) -> LiveSession:
    plan = make_plan(protocol)
    profile = Profile(kind=kind, seed=protocol.seed, interval=protocol.interval)
    own = secrets.token_hex(3)  # keeps two demos on one computer apart
    eeg, markers = f"simulated-{own}", f"{lsl.MARKER_STREAM}-{own}"
    header = Header(
        settings=protocol.settings,
        simulated=True,
        simulation={"profile": profile.model_dump(mode="json")},
        protocol=protocol.model_dump(mode="json"),
        plan=plan.model_dump(mode="json"),
        speed=speed,
    )
    seconds = duration(protocol, plan)
    return LiveSession(
        Job(new_path(out, "simulated-demo"), Inputs(eeg, markers), header, seconds),
        conclude,
        presenter=Setup(protocol, plan, markers, sound="if-possible", speed=speed),
        simulator=(
            profile,
            {"name": eeg, "markers": markers, "events": protocol.settings.events, "speed": speed},
        ),
    )
