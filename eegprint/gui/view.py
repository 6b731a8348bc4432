"""What the window remembers between snapshots: the user's choices, the colours and the order's history."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from eegprint.core.channels import electrode
from eegprint.core.palette import CLUSTER_COLOURS
from eegprint.core.protocol.tables import Stop
from eegprint.core.results import ChannelResult, Result, Snapshot, Verdict
from eegprint.gui import theme
from eegprint.gui.effects import ShownEffect, effects_of, leading_effect

HEAD = ""
"""The name of no channel, which stands for all of them together."""
ONLY_PREDICTION = "Only prediction shows learning."
VERDICT_NAMES: dict[Verdict, str] = {
    "insufficient-data": "Too few epochs",
    "no-evidence": "No evidence",
    "last-stimulus": "Last stimulus",
    "history": "History",
}
_AUDITORY = ("fz", "fcz", "cz")


@dataclass(frozen=True, eq=False)
class View:
    """All that the panels draw."""

    snapshot: Snapshot = field(default_factory=Snapshot)
    condition: str = ""
    name: str = HEAD
    channel: ChannelResult = field(default_factory=ChannelResult)
    """The findings of the channel with that name, or of the head."""
    colour_numbers: Mapping[str, int] = field(default_factory=dict)
    """By string. Strings in no cluster have none."""
    orders: tuple[tuple[int, int | None], ...] = ()
    """The number of stimuli at each change of the order, and the new order."""
    effects: Mapping[str, ShownEffect] = field(default_factory=dict)
    effect: str = ""
    """The one of `effects` to draw."""
    stop: Stop | None = None
    blind: bool = False

    @cached_property
    def colours(self) -> dict[str, str]:
        return {string: theme.cluster_colour(number) for string, number in self.colour_numbers.items()}

    @property
    def title(self) -> str:
        return self.name or head_name(self.result)

    @property
    def caution(self) -> str:
        """To stand wherever the order or the agreement does."""
        if self.channel.order is None and self.channel.agreement is None:
            return ""
        sensory = self.channel.sensory_note() or "A brain that only adapts can give such values too."
        return f"{sensory} {ONLY_PREDICTION}"

    @property
    def all_stimuli(self) -> int:
        return sum(sum(result.stimuli.values()) for result in self.snapshot.results.values())

    @property
    def result(self) -> Result | None:
        return self.snapshot.results.get(self.condition)

    @property
    def stimuli(self) -> int:
        return sum(self.result.stimuli.values()) if self.result else 0

    @property
    def clusters(self) -> tuple[tuple[str, ...], ...]:
        """None while all the strings are in one, which is how "no evidence" comes."""
        return self.channel.clusters if len(self.channel.clusters) > 1 else ()

    def by_cluster(self) -> list[int]:
        """The places of the channel's strings, with those of a cluster together."""
        strings = self.channel.strings
        group = {
            string: min(member[::-1] for member in cluster)
            for cluster in self.channel.clusters
            for string in cluster
        }
        return sorted(range(len(strings)), key=lambda n: (group.get(strings[n], "~"), strings[n][::-1]))


class Viewpoint:
    """Shows the head, the newest condition and the leading effect, until the user chooses."""

    def __init__(self) -> None:
        self.blind = False
        self.chosen_condition: str | None = None
        self.chosen_channel = HEAD
        self.chosen_effect: str | None = None
        self._colours: dict[str, dict[str, int]] = defaultdict(dict)
        self._orders: dict[tuple[str, str], list[tuple[int, int | None]]] = defaultdict(list)

    def remember(self, snapshot: Snapshot) -> None:
        for condition, result in snapshot.results.items():
            for name, channel in (result.channels | {HEAD: result.head}).items():
                orders = self._orders[condition, name]
                if channel.order != (orders[-1][1] if orders else None):
                    orders.append((sum(result.stimuli.values()), channel.order))

    def view(self, snapshot: Snapshot, stop: Stop | None = None) -> View:
        wanted = (self.chosen_condition, stop and stop.condition, snapshot.condition, *snapshot.results)
        condition = next((name for name in wanted if name is not None and name in snapshot.results), None)
        if condition is None:
            return View(snapshot, name=self.chosen_channel, stop=stop, blind=self.blind)
        result = snapshot.results[condition]
        name = self.chosen_channel if self.chosen_channel in result.channels else HEAD
        if self.blind:
            return View(snapshot, condition, name, _blinded(result, name), blind=True)
        effects = effects_of(snapshot.prediction, result)
        asked = (self.chosen_effect, stop and stop.finding)
        view = View(
            snapshot,
            condition,
            name,
            result.channels.get(name, result.head),
            orders=tuple(self._orders[condition, name]),
            effects=effects,
            effect=next((one for one in asked if one in effects), None) or leading_effect(effects, result),
            stop=stop,
        )
        numbers = steady_colours(view.clusters, self._colours[condition])
        self._colours[condition] |= numbers
        return replace(view, colour_numbers=numbers)


def _blinded(result: Result, name: str) -> ChannelResult:
    """The counts and mean epochs alone. Even the electrode that stands for the head must give no hint."""
    channel = result.channels.get(name) or usual_channel(result)
    return ChannelResult(
        strings=channel.strings,
        counts=channel.counts,
        evoked=channel.evoked,
        evoked_at=channel.evoked_at,
        problem=channel.problem,
    )


def usual_channel(result: Result) -> ChannelResult:
    """Where responses to sounds are usually largest, or else the first that works."""
    usable = {name: one for name, one in result.channels.items() if one.strings and not one.problem}
    auditory = [one for name, one in usable.items() if electrode(name) in _AUDITORY]
    return next(iter([*auditory, *usable.values(), *result.channels.values()]), ChannelResult())


def head_name(result: Result | None) -> str:
    """With one channel, or with named ones, the head's verdict is of those alone."""
    if result and len(result.channels) == 1:
        return next(iter(result.channels))
    return (
        "Named channels" if result and (result.settings.channels or result.settings.regions) else "Whole head"
    )


def cluster_name(strings: Sequence[str]) -> str:
    """The first string, and how many more there are."""
    return f"{strings[0]} +{len(strings) - 1}" if len(strings) > 2 else " ".join(strings)


def steady_colours(clusters: Sequence[Sequence[str]], before: Mapping[str, int]) -> dict[str, int]:
    """A colour's number for each string. A cluster takes the colour that most of its strings had."""
    claims = Counter(
        (n, before[string]) for n, cluster in enumerate(clusters) for string in cluster if string in before
    )
    given: dict[int, int] = {}
    for (n, colour), _ in claims.most_common():
        if n not in given and colour not in given.values() and colour < len(CLUSTER_COLOURS):
            given[n] = colour
    free = (colour for colour in count() if colour not in given.values())
    for n in range(len(clusters)):
        if n not in given:
            given[n] = next(free)
    return {string: given[n] for n, cluster in enumerate(clusters) for string in cluster}
