"""One participant's runs, symbol by symbol. A recording stores the plan, so a session can be continued."""

import hashlib
import re
import secrets
import unicodedata
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from eegprint.core.protocol import Protocol
from eegprint.core.records import Marker
from eegprint.core.symbols import spelled


class Position(NamedTuple):
    """A stimulus of a plan. Both numbers count from 0."""

    run: int = 0
    stimulus: int = 0


class Run(BaseModel):
    model_config = ConfigDict(frozen=True)

    condition: str
    symbols: str = Field(pattern="^[0-9]+$")
    seed: int


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    runs: tuple[Run, ...]

    @property
    def n_stimuli(self) -> int:
        return sum(len(run.symbols) for run in self.runs)

    def after(self, marker: Marker) -> Position | None:
        """Where to go on if this marker of ours was the last, or None if it ended the plan."""
        run, stimulus = run_of(marker), (marker.index or 0) + 1
        if stimulus < len(self.runs[run].symbols):
            return Position(run, stimulus)
        return Position(run + 1) if run + 1 < len(self.runs) else None


def new_run_id(run: int) -> str:
    """Names one unbroken stretch of a run, such as "3-9f41c2". No history spans two of them."""
    return f"{run + 1}-{secrets.token_hex(3)}"


def run_of(marker: Marker) -> int:
    return int(marker.run.partition("-")[0]) - 1


def lead_in_seconds(protocol: Protocol) -> float:
    """The quiet before any start. It is long enough to show as a break in a file that holds only triggers."""
    return max(1.0, 2 * protocol.interval)


def rest_seconds(protocol: Protocol) -> float:
    return max(protocol.pause, lead_in_seconds(protocol))


def duration(protocol: Protocol, plan: Plan) -> float:
    return plan.n_stimuli * protocol.interval + (len(plan.runs) - 1) * rest_seconds(protocol)


def make_plan(protocol: Protocol, participant: str = "") -> Plan:
    """The same protocol and ID give the same plan. Letter case and surrounding spaces do not count."""
    participant = unicodedata.normalize("NFKC", participant).strip().casefold()
    order = list(protocol.conditions)
    if protocol.counterbalance and participant:
        orders = balanced_orders(len(order))
        order = [order[n] for n in orders[_turn(participant) % len(orders)]]
    trees = protocol.trees
    runs: list[Run] = []
    for round_number in range(protocol.rounds):
        for condition in order[::-1] if protocol.mirror and round_number % 2 else order:
            for _ in range(protocol.runs_per_block):
                seed = _digest(f"{protocol.seed}/{len(runs)}/{participant}")
                length = condition.stimuli_per_run or protocol.stimuli_per_run
                symbols = spelled(trees[condition.name].sample(length, seed))
                runs.append(Run(condition=condition.name, symbols=symbols, seed=seed))
    return Plan(runs=tuple(runs))


def balanced_orders(n: int) -> list[list[int]]:
    """A Williams design: each condition takes each place, and follows each other one, equally often."""
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(n)]
    orders = [[(condition + shift) % n for condition in first] for shift in range(n)]
    return orders + [order[::-1] for order in orders] if n % 2 else orders


def _turn(participant: str) -> int:
    """Numbered IDs take the orders in turn, which a hash of the whole ID would only do on average."""
    numbers = re.findall(r"[0-9]{1,9}", participant)
    return _digest(re.sub(r"[0-9]", "", participant)) + sum(map(int, numbers))


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:4])
