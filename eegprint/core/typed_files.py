"""Small text files that people type: protocols, trees and sequences."""

import codecs
import tomllib
from pathlib import Path
from typing import Any

from eegprint.core.errors import InputError


def typed_text(path: Path, max_bytes: int) -> str:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path.name} is too large. The limit is {max_bytes:,} bytes.")
    content = path.read_bytes()
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{path.name} is not text in UTF-8. Save it with that encoding.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def typed_toml(path: Path, max_bytes: int) -> dict[str, Any]:
    text = typed_text(path, max_bytes)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path.name} nests its brackets too deeply.") from None
    except ValueError as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. Write decimals with a point, true and false in lower "
            "case, plain spaces, text in straight quotes, and Windows paths in 'single quotes'."
        ) from None
