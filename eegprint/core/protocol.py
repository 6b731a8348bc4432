"""The description of an experiment that a lab writes once, as TOML."""

import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from eegprint.core.errors import InputError, explain
from eegprint.core.settings import Settings
from eegprint.core.symbols import LETTERS, MAX_SYMBOLS, number, spelled
from eegprint.core.tree import ContextTree, built_in

PRESET = Path(__file__).with_name("published.toml")
MAX_BYTES = 1_000_000
MAX_RUNS = 1000
MAX_STIMULI = 200_000
QUIETEST_DB = -60.0
DEFAULT_SOUNDS = {0: "silence", 1: "weak", 2: "strong"}


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Symbol = Annotated[int, Field(ge=0, lt=MAX_SYMBOLS)]
Count = Annotated[int, Field(ge=1, le=MAX_STIMULI)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
BoxKind = Annotated[Literal["biosemi", "triggerbox", "triggerbox-plus"], BeforeValidator(_folded)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, fields: Any) -> Any:
        for name, value in fields.items() if isinstance(fields, dict) else ():
            if name not in cls.model_fields:
                if name in Protocol.model_fields:
                    raise ValueError(f"Move {name} above the first line in square brackets")
                near = get_close_matches(name.lower(), cls.model_fields, n=1)
                advice = f"Did you mean {near[0]}? Choose" if near else "Choose"
                raise ValueError(f"There is no setting '{name}'. {advice} from {', '.join(cls.model_fields)}")
            if isinstance(value, bool) and cls.model_fields[name].annotation is not bool:
                raise ValueError(f"{name}: Give a value other than true or false")
        return fields

    @classmethod
    def of(cls, **fields: Any) -> Self:
        try:
            return cls(**fields)
        except ValidationError as error:
            raise InputError(explain(error)) from None

    def changed(self, **changes: Any) -> Self:
        """A validated copy. Changes that are None are left out, as options that were not given."""
        return self.of(**dict(self) | {name: value for name, value in changes.items() if value is not None})


class ConditionSpec(_Section):
    name: Name
    tree: Annotated[str, BeforeValidator(_folded)] | None = None
    epsilon: float | None = Field(None, ge=0, le=1)
    contexts: dict[str, tuple[float, ...]] | None = None
    stimuli_per_run: Count | None = None

    @field_validator("name")
    @classmethod
    def _printable(cls, name: str) -> str:
        if not name.isprintable():
            raise ValueError("Leave out line breaks and control characters")
        return name

    @model_validator(mode="after")
    def _one_tree(self) -> Self:
        if (self.tree is None) == (self.contexts is None):
            raise ValueError("Give either tree, the name of a built-in one, or a table of contexts")
        if self.epsilon is not None and self.tree in (None, "independent"):
            raise ValueError("Only the ternary and quaternary trees have an epsilon. Leave it out")
        self.context_tree()
        return self

    def context_tree(self) -> ContextTree:
        if self.tree is None:
            return ContextTree(self.contexts or {}, self.name)
        return built_in(self.tree) if self.epsilon is None else built_in(self.tree, self.epsilon)


class Audio(_Section):
    device: Name | None = None
    level_db: float = Field(default=-12.0, ge=QUIETEST_DB, le=0)
    latency: float = Field(default=0.2, ge=0.02, le=0.5)
    delay_ms: float | None = Field(default=None, ge=-50, le=500)
    """None means the delay that calibration stored for the device."""


class Triggers(_Section):
    port: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    box: BoxKind = "triggerbox"
    """The default resets the lines after each code, which does no harm to a box that resets itself."""
    codes: dict[Symbol, Annotated[int, Field(ge=1, le=255)]] = {}

    def code(self, symbol: int) -> int:
        # Not symbol + 1: a file holding the codes 1, 2 and 3 would be misread as the symbols 1 and 2.
        return self.codes.get(symbol, 10 + symbol)


class Protocol(_Section):
    version: Literal[1]
    name: Name = "custom"
    interval: float = Field(0.45, ge=0.1, le=10)
    stimuli_per_run: Count = 133
    runs_per_block: int = Field(1, ge=1, le=MAX_RUNS)
    rounds: int = Field(1, ge=1, le=MAX_RUNS)
    mirror: bool = True
    pause: float = Field(15.0, ge=0, le=3600)
    counterbalance: bool = True
    seed: int = Field(0, ge=0)
    conditions: tuple[ConditionSpec, ...]
    sounds: dict[Symbol, str] = DEFAULT_SOUNDS
    audio: Audio = Audio()
    triggers: Triggers | None = None
    analysis: Settings = Settings()

    @field_validator("conditions", mode="before")
    @classmethod
    def _few_conditions(cls, conditions: Any) -> Any:
        if not isinstance(conditions, list | tuple) or not 1 <= len(conditions) <= 20:
            raise ValueError("Give 1 to 20 conditions, each under its own [[conditions]] line")
        return conditions

    @field_validator("sounds")
    @classmethod
    def _keep_other_sounds(cls, sounds: dict[int, str]) -> dict[int, str]:
        return DEFAULT_SOUNDS | sounds

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({condition.name.casefold() for condition in self.conditions}) < len(self.conditions):
            raise ValueError("conditions: Give each condition a name of its own")
        repeats = self.rounds * self.runs_per_block
        stimuli = repeats * sum(spec.stimuli_per_run or self.stimuli_per_run for spec in self.conditions)
        if repeats * len(self.conditions) > MAX_RUNS or stimuli > MAX_STIMULI:
            raise ValueError(
                f"A session holds at most {MAX_RUNS:,} runs and {MAX_STIMULI:,} stimuli. "
                "Lower rounds, runs_per_block or stimuli_per_run"
            )
        for symbol in self.symbols:
            if symbol not in self.sounds:
                raise ValueError(f'sounds: Symbol {symbol} has no sound. Add a line {symbol} = "FILE.wav"')
        if self.triggers and len(set(self.trigger_codes.values())) < len(self.symbols):
            raise ValueError("triggers.codes: Give each symbol a code of its own")
        for label, symbol in self.analysis.events.items():
            if label in set(spelled(self.symbols)) and number(label) != symbol:
                raise ValueError(f"analysis.events: The label {label} always marks symbol {label}. Remove it")
        return self

    @property
    def trees(self) -> dict[str, ContextTree]:
        return {condition.name: condition.context_tree() for condition in self.conditions}

    @property
    def symbols(self) -> range:
        return range(max(tree.n_symbols for tree in self.trees.values()))

    @property
    def trigger_codes(self) -> dict[int, int]:
        return {symbol: self.triggers.code(symbol) for symbol in self.symbols} if self.triggers else {}

    @property
    def settings(self) -> Settings:
        """The analysis settings, with labels for any symbols beyond the standard three."""
        if len(self.symbols) <= len(DEFAULT_SOUNDS) and not self.analysis.events:
            return self.analysis
        return self.analysis.changed(events={LETTERS[n]: n for n in self.symbols} | self.analysis.events)


def single_run(tree: ContextTree, stimuli: int, seed: int = 0, interval: float = 0.45) -> Protocol:
    """The protocol of one run from one tree."""
    return Protocol.of(
        version=1,
        name=tree.name,
        interval=interval,
        stimuli_per_run=stimuli,
        seed=seed,
        conditions=[{"name": tree.name, "contexts": tree.transitions}],
    )


def load_protocol(name_or_path: str | Path) -> Protocol:
    """A protocol file, or the preset "published". Paths of sounds are made absolute."""
    path = PRESET if str(name_or_path).lower() == "published" else Path(name_or_path)
    if not path.is_file():
        raise InputError(f"There is no protocol file {path}. Write one with: eegprint protocol --new FILE")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is over {MAX_BYTES:,} bytes, too large for a protocol.")
    try:
        protocol = Protocol.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not text in UTF-8. Save it with that encoding.") from None
    except RecursionError:
        raise InputError(f"{path.name} nests its brackets too deeply for a protocol.") from None
    except ValidationError as error:
        raise InputError(f"{path.name}: {explain(error)}") from None
    except ValueError as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. Write decimals with a point, true and false in lower "
            "case, plain spaces, text in straight quotes, and Windows paths in 'single quotes'."
        ) from None
    sounds = {
        symbol: _folded(sound) if _folded(sound) in DEFAULT_SOUNDS.values() else _beside(path, sound)
        for symbol, sound in protocol.sounds.items()
    }
    return protocol.model_copy(update={"sounds": sounds})


def _beside(protocol: Path, sound: str) -> str:
    return str(protocol.absolute().parent / Path(sound.replace("\\", "/")).expanduser())
