"""BirdPark's HDF5 files, after the layout that the lab has published."""

from pathlib import Path

import h5py
import numpy as np

from ..errors import FileError, InputError

SIGNALS = {"daqSignals": "daqChNames", "radioSignals": "radioChNames"}  # microphones, then accelerometers


class BirdParkFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        try:
            with h5py.File(path, locking=False) as file:  # network drives often refuse locks
                _check_self_contained(file)
                attributes = file["recInfo"].attrs
                self.sample_rate = float(np.asarray(attributes["sampleRate_Hz"]).item())
                shapes = [file[signals].shape for signals in SIGNALS]
                names = [np.ravel(attributes[each]).tolist() for each in SIGNALS.values()]
                self.names = [
                    (name.decode() if isinstance(name, bytes) else str(name)).strip() for name in names[0] + names[1]
                ]
        except (OSError, KeyError, ValueError, AttributeError) as error:
            raise InputError(
                f"{path}: cannot be read ({str(error).splitlines()[0]}); "
                "need BirdPark HDF5 with daqSignals, radioSignals and recInfo"
            ) from error
        self.length = shapes[0][-1] if shapes[0] else 0
        if not self.length or shapes != [(len(each), self.length) for each in names]:
            raise InputError(
                f"{path}: has signals of shape {shapes[0]} and {shapes[1]} for {len(names[0])} microphones and "
                f"{len(names[1])} birds; need (channel, sample), equally long"
            )
        self.num_microphones = len(names[0])

    def read(self, start: int, stop: int) -> np.ndarray:
        try:
            with h5py.File(self.path, locking=False) as file:
                return np.concatenate([file[signals][:, start:stop] for signals in SIGNALS], dtype=np.float32)
        except OSError as error:
            raise FileError(self.path, f"is cut or damaged ({error}); need a whole file") from error


def _check_self_contained(file: h5py.File) -> None:
    """HDF5 can point at any other file, which an upload must not get to read."""
    linked = any(
        isinstance(file.get(name, getlink=True), h5py.SoftLink | h5py.ExternalLink) for name in ("recInfo", *SIGNALS)
    )
    if linked or any(getattr(file[name], kind, None) for name in SIGNALS for kind in ("external", "is_virtual")):
        raise ValueError("it only links to its signals")
