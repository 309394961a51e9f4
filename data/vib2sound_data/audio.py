"""Audio files, with every channel and the level kept."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from .errors import InputError

AUDIO_SUFFIXES = {".wav", ".flac", ".w64", ".rf64"}


def read_audio(file: Path | BinaryIO) -> tuple[np.ndarray, int]:
    """Return float32 (channel, sample) and the rate."""
    if isinstance(file, Path) and not file.is_file():
        raise InputError(f"{file}: no such file; give the path of a WAV or FLAC file")
    try:
        samples, rate = soundfile.read(file, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{file}: cannot be read as WAV or FLAC ({error.error_string})") from error
    if not len(samples):
        raise InputError(f"{file}: holds no samples; a recording is needed")
    return samples.T, rate


def write_audio(file: Path | BinaryIO, waveforms: np.ndarray, rate: float) -> None:
    """Write (channel, sample) or (sample,) as float WAV, which neither clips nor rounds."""
    container = "WAV" if 4 * waveforms.size < 2**32 - 2**16 else "RF64"
    soundfile.write(file, waveforms.T, round(rate), subtype="FLOAT", format=container)


def audio_files(folder: Path) -> list[Path]:
    """The audio files under a folder. Hidden ones, such as the `._` twins that macOS leaves, are not audio."""
    return sorted(
        path for path in folder.rglob("*") if path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith(".")
    )
