"""Options that several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from eegprint.core.errors import InputError
from eegprint.core.symbols import typed_symbol

Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON document.")
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="Seed of all random choices."
)


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.replace(";", ",").split(",") if name.strip())


def _reference(text: str) -> str | tuple[str, ...]:
    return text.lower() if text.lower() in ("auto", "average", "none") else names(text)


def pairs_option(convert: Callable[[str], Any]) -> Callable[..., dict[str, Any] | None]:
    """A callback for a repeated NAME=VALUE option. The name may itself hold "="."""

    def parse(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any] | None:
        pairs: dict[str, Any] = {}
        for text in texts:
            name, _equals, value = text.rpartition("=")
            if not name:
                raise click.BadParameter(f"write '{text}' as {option.metavar}.")
            if pairs.setdefault(name, convert(value)) != convert(value):
                raise click.BadParameter(f"'{name}' is given two meanings.")
        return pairs or None

    return parse


def _symbol(text: str) -> int:
    try:
        return typed_symbol(text)
    except InputError as error:
        raise click.BadParameter(f"{error} Write LABEL=SYMBOL.") from None


_CHANNELS: dict[str, Any] = {
    "multiple": True,
    "metavar": "A,B",
    "callback": lambda _context, _option, texts: names(",".join(texts)) or None,
}
_ANALYSIS = (
    click.Option(
        ["--event", "events"],
        multiple=True,
        metavar="LABEL=SYMBOL",
        callback=pairs_option(_symbol),
        help="A marker label and its symbol, 0 to 35. Repeat for each label.",
    ),
    click.Option(["--channels"], **_CHANNELS, help="Channels to analyse.  [default: all EEG]"),
    click.Option(
        ["--region", "regions"],
        multiple=True,
        metavar="NAME=A,B",
        callback=pairs_option(names),
        help="Analyse the mean of these channels. Repeat for each region.",
    ),
    click.Option(["--bads"], **_CHANNELS, help="Channels to leave out."),
    click.Option(
        ["--reference"],
        type=_reference,
        metavar="average|none|A,B",
        help="[default: the average, with 8 channels or more]",
    ),
    click.Option(["--reject", "reject_uv"], type=float, help="Peak-to-peak limit in µV.  [default: 150]"),
    click.Option(["--tmax"], type=float, help="End of an epoch in seconds.  [default: 0.4]"),
    click.Option(
        ["--method"],
        type=click.Choice(["adaptive", "paper", "law"], case_sensitive=False),
        help="paper and law reproduce published procedures.  [default: adaptive]",
    ),
    click.Option(["--k"], type=int, help="Number of clusters.  [default: from the data]"),
    click.Option(["--depth"], type=int, help="Stimuli in a string.  [default: 3]"),
    click.Option(["--directions"], type=int, help="Number of projections.  [default: 256; published: 5000]"),
    click.Option(
        ["--medoids"],
        type=click.Choice(["best", "iterate"], case_sensitive=False),
        help="iterate is the paper's own search.  [default: best]",
    ),
    click.Option(["--seed"], type=int, help="Seed of all random choices.  [default: 0]"),
)


def analysis_options(command: Command) -> Command:
    """Adds the analysis options. The command gets those given as `changes`, for `Settings.changed`."""

    @functools.wraps(command)
    def collect(**values: Any) -> Any:
        changes = {option.name: values.pop(str(option.name)) for option in _ANALYSIS}
        return command(
            changes={name: value for name, value in changes.items() if value is not None}, **values
        )

    collect.__click_params__ = [*getattr(command, "__click_params__", []), *reversed(_ANALYSIS)]  # type: ignore[attr-defined]
    return collect
