"""Everything besides the data that a result depends on."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from eegprint.core.errors import InputError, explain
from eegprint.core.symbols import MAX_SYMBOLS

ALPHA = 0.05
MAX_STRINGS = 128

Method = Literal["adaptive", "paper", "law"]


class Settings(BaseModel):
    """How stimuli are named, and how epochs are cleaned and analysed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    events: dict[str, Annotated[int, Field(ge=0, lt=MAX_SYMBOLS)]] = {}
    """Marker labels and their symbols. Empty means the labels 0, 1 and 2, and the published EGI ones."""
    channels: tuple[str, ...] = ()
    """The channels to analyse. Empty means every EEG channel, or none beside the regions."""
    regions: dict[str, tuple[str, ...]] = {}
    contrasts: tuple[str, ...] = ()
    """Named differences. "21-11" is the stimuli whose history ends in 21, less those that end in 11."""
    bads: tuple[str, ...] = ()
    reference: Literal["auto", "average", "none"] | tuple[str, ...] = "auto"
    highpass: float = Field(default=1.0, ge=0.5, le=5)
    lowpass: float = Field(default=30.0, ge=10, le=45)
    tmin: float = Field(default=-0.048, ge=-1, le=0)
    tmax: float = Field(default=0.4, ge=0.1, le=2)
    reject_uv: float = Field(default=150.0, gt=0)
    """The largest peak-to-peak amplitude of a usable epoch, in microvolts."""

    method: Method = "adaptive"
    depth: int = Field(default=3, ge=1, le=6)
    k: int | None = Field(default=None, ge=1, le=MAX_STRINGS)
    directions: int | None = Field(default=None, ge=1, le=100_000)
    """None means 5,000 bridges for the published methods, and 256 directions for the adaptive one."""
    medoids: Literal["best", "iterate"] = "best"
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _law_finds_k(self) -> Self:
        if self.method == "law" and self.k is not None:
            raise ValueError("Clustering by law finds k itself. Leave k out")
        return self

    @property
    def n_directions(self) -> int:
        return self.directions or (256 if self.method == "adaptive" else 5000)

    def changed(self, **changes: Any) -> "Settings":
        """A validated copy. Changes that are None are left out, as options that were not given."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return Settings(**(self.model_dump(exclude_unset=True) | given))
        except ValidationError as error:
            raise InputError(explain(error)) from None
