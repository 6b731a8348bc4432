"""The one error and the one warning that users are meant to read."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

NO_EEG = "There are markers but no EEG samples. Check that the amplifier is sending."
NO_MARKERS = "No markers were found. Check the presenter or the triggers. A file can take an --events-table."


class InputError(ValueError):
    """A problem that the user can fix. The message is a plain sentence that says what to do."""


class AnalysisWarning(UserWarning):
    """A caveat on a result, which the command line prints as a note."""


def explain(error: "ValidationError") -> str:
    """A validation failure as sentences that name each field."""
    sentences = []
    for problem in error.errors():
        field = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        sentences.append(f"{field}: {message}." if field else f"{message}.")
    return " ".join(sentences)
