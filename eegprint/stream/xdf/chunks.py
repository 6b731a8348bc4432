"""Walks the whole chunks of an XDF file, which may be growing, cut short or damaged."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from eegprint.stream.xdf import format as xdf

MAX_CHUNK_BYTES = 2**28
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, struct.error)
"""What parsing a damaged chunk may raise."""


class ChunkReader:
    """Each call of `read` goes on where the last one ended, and holds one chunk in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.position = len(xdf.MAGIC)
        """The end of the last chunk that was read."""
        self.closed = False
        """That chunk is a footer, so the writer came to a proper end."""

    def read(self) -> Iterator[tuple[int, bytes]]:
        """The tag and content of each whole chunk that the file holds now. Damage raises `ValueError`."""
        with self.path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            while self.position < size:
                file.seek(self.position)
                head = file.read(9)
                if not head:
                    return
                length, skip = xdf.unpack_count(head, 0)
                end = self.position + skip + length
                if end > size:
                    return
                if not 2 <= length <= MAX_CHUNK_BYTES:
                    raise ValueError(f"a chunk claims {length} bytes")
                file.seek(self.position + skip)
                tag, content = int.from_bytes(file.read(2), "little"), file.read(length - 2)
                self.position, self.closed = end, tag == xdf.Tag.STREAM_FOOTER
                yield tag, content

    def shortfall(self) -> str | None:
        """What to say of a file that has been read to its end, unless it was closed properly."""
        name = self.path.name
        if rest := self.path.stat().st_size - self.position:
            return (
                f"{name} is cut short. All was recovered but its last {rest} bytes, which are half a chunk."
            )
        if not self.closed:
            return f"{name} was cut short by a crash or a full disk. All of it was recovered."
        return None


def whole_length(path: Path) -> int:
    """The number of bytes up to the end of the last whole chunk, in any XDF file."""
    reader = ChunkReader(path)
    with suppress(ValueError):  # the whole chunks end at the damage
        for _ in reader.read():
            pass
    return reader.position
