"""What a WAV, RF64 or Wave64 header promises, against what the file holds.

libsndfile returns a cut file short without a word, and stops at the size that a recorder last wrote down.
"""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")


@dataclass(frozen=True)
class SampleBytes:
    offset: int
    promised: int
    present: int


def locate_samples(path: Path) -> SampleBytes | None:
    """Where the samples lie. None for any other kind of file."""
    end = path.stat().st_size
    with path.open("rb") as file:
        kind = file.read(4)
        if kind not in (b"RIFF", b"RF64", b"riff"):
            return None
        wave64 = kind == b"riff"
        position, long_size = 40 if wave64 else 12, None
        while chunk := _chunk(file, position, wave64):
            name, body, size, position = chunk
            if name == b"ds64":
                long_size = int.from_bytes(file.read(16)[8:], "little")
            elif name == b"data":
                size = size if long_size is None else long_size
                following = _chunk(file, _aligned(body + size, wave64), wave64)
                # Metadata may follow the samples. Anything else there is samples that the header never counted.
                closed = following and CHUNK_NAME.fullmatch(following[0]) and following[1] + following[2] <= end
                tagged = following and following[0].startswith((b"ID3", b"TAG"))
                return SampleBytes(body, size, size if closed or tagged else end - body)
    return None


def _chunk(file: BinaryIO, position: int, wave64: bool) -> tuple[bytes, int, int, int] | None:
    """A chunk's name, the offset and size of its body, and the next chunk's position."""
    layout = struct.Struct("<4s12xq" if wave64 else "<4sI")
    file.seek(min(position, 2**43))
    if len(header := file.read(layout.size)) < layout.size:
        return None
    name, size = layout.unpack(header)
    body, size = position + layout.size, max(size - layout.size, 0) if wave64 else size
    return name, body, size, _aligned(body + size, wave64)


def _aligned(position: int, wave64: bool) -> int:
    return position + -position % (8 if wave64 else 2)
