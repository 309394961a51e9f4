"""WAV, RF64, Wave64 and FLAC files."""

import io
from pathlib import Path

import numpy as np
import soundfile

from ..errors import FileError, InputError
from .wave_header import locate_samples

SAMPLE_BYTES = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}


class SoundFile:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path}: no such file; give a WAV, FLAC or BirdPark HDF5 file, or a folder")
        try:
            info = soundfile.info(path)
        except soundfile.LibsndfileError as error:
            raise InputError(f"{path}: cannot be read as WAV or FLAC ({error.error_string})") from error
        self.path, self._info = path, info
        self.sample_rate, self.length = float(info.samplerate), int(info.frames)
        self.names = [""] * info.channels
        self.warnings: list[str] = []

        self._samples = locate_samples(path) if info.subtype in SAMPLE_BYTES else None
        if self._samples:
            self._frame_bytes = info.channels * SAMPLE_BYTES[info.subtype]
            promised, self.length = (
                self._samples.promised // self._frame_bytes,
                self._samples.present // self._frame_bytes,
            )
            if promised != self.length:
                self.warnings.append(
                    f"{path.name} was {'cut short' if promised > self.length else 'never closed'}: its header says "
                    f"{promised / self.sample_rate:.3f} s, "
                    f"and it holds {self.length / self.sample_rate:.3f} s, all of it read"
                )
        if not self.length:
            raise InputError(f"{path}: holds no samples; a recording is needed")

    def read(self, start: int, stop: int) -> np.ndarray:
        info = self._info
        try:
            if self._samples:  # past the header, which may be wrong
                with self.path.open("rb") as file:
                    file.seek(self._samples.offset + start * self._frame_bytes)
                    raw = io.BytesIO(file.read((stop - start) * self._frame_bytes))
                layout = {"samplerate": info.samplerate, "channels": info.channels, "subtype": info.subtype}
                samples = soundfile.read(raw, dtype="float32", always_2d=True, format="RAW", endian="LITTLE", **layout)[
                    0
                ]
            else:
                samples = soundfile.read(self.path, start=start, stop=stop, dtype="float32", always_2d=True)[0]
        except soundfile.LibsndfileError as error:
            raise FileError(self.path, f"is cut or damaged ({error.error_string}); need a whole file") from error
        if len(samples) != stop - start:
            raise FileError(self.path, f"ends at {(start + len(samples)) / self.sample_rate:.3f} s; need a whole file")
        return samples.T
