"""The folder that holds one recording's tracks and table."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vib2sound_data.audio import write_audio
from vib2sound_data.errors import InputError
from vib2sound_data.segments import Segment, write_segments

RESIDUAL = "residual.wav"
WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
LONGEST_NAME = 60  # characters: at four bytes each, still a legal file name


def track_files(birds: Sequence[str]) -> list[str]:
    """A file name for each bird that stays inside its folder and is legal on every system."""
    files, taken = [], {RESIDUAL: "the residual"}
    for bird in birds:
        stem = re.sub(r"[^\w\- ]|^[- ]", "_", unicodedata.normalize("NFC", bird))[:LONGEST_NAME]
        file = f"{stem}_.wav" if WINDOWS_DEVICE.fullmatch(stem) else f"{stem}.wav"
        if file.casefold() in taken:
            raise InputError(
                f"the bird {bird!r} would share {file} with {taken[file.casefold()]}; give it another name"
            )
        taken[file.casefold()] = repr(bird)
        files.append(file)
    return files


def write_tracks(
    folder: Path, birds: Sequence[str], sources: np.ndarray, residual: np.ndarray, segments: list[Segment], rate: float
) -> None:
    for file, track in zip([*track_files(birds), RESIDUAL], [*sources, residual], strict=True):
        write_audio(folder / file, track, rate)
    write_segments(folder / "segments.csv", segments)
