"""From the paths that a user gives to the recordings that they hold."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ..errors import InputError

SOUND_SUFFIXES = {".wav", ".flac", ".w64", ".rf64"}
HDF5_SUFFIXES = {".h5", ".hdf5"}
BIRDPARK_ANNOTATIONS = "segments.h5"


@dataclass(frozen=True)
class RecordingFiles:
    name: Path  # relative and without a suffix: its place in the output folder
    paths: tuple[Path, ...]  # their channels, in this order, are the recording's
    per_channel: bool = False  # each file's name ends in its channel's name
    sensor_paths: tuple[Path, ...] | None = None  # the candidates for its file of accelerometers, if it has one apart

    @classmethod
    def of_channels(cls, paths: Sequence[Path]) -> Self:
        """Files named NAME_CHANNEL, wherever they lie."""
        name = _folder_name(paths[0].stem.rpartition("_")[0] or "recording")
        return cls(Path(name), tuple(sorted(paths, key=_by_number)), per_channel=True)

    @property
    def label(self) -> str:
        """For messages."""
        return str(self.paths[0].with_name(f"{self.name.name}*") if self.per_channel else self.paths[0])

    @property
    def all_paths(self) -> tuple[Path, ...]:
        return self.paths + (self.sensor_paths or ())


def files_under(folder: Path, suffixes: set[str]) -> list[Path]:
    """Hidden files and folders, such as the `._` twins that macOS leaves, are left out. Links are followed."""

    def fail(error: OSError) -> None:
        raise error

    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [Path(parent, name) for name in names if name[0] != "." and Path(name).suffix.lower() in suffixes]
    return sorted(found)


def channel_name(path: Path) -> str:
    return path.stem.rpartition("_")[2]


def find_recordings(
    inputs: Sequence[Path],
    sensor_files: Path | None = None,
    per_channel: bool = False,
    ignore: Callable[[Path], bool] = lambda path: False,
) -> list[RecordingFiles]:
    """Folders are searched recursively, leaving out what `ignore` picks.

    `sensor_files` is the one recording's file of accelerometers, or a folder with a namesake for each recording.
    With `per_channel`, day_mic1.wav and day_red.wav are the channels mic1 and red of the recording day.
    """
    sensors = {path: name for name, path in _named_files([sensor_files], ignore)} if sensor_files else {}
    taken = {path.resolve() for path in sensors}
    groups: dict[tuple[Path, Path], list[Path]] = defaultdict(list)
    for name, path in _named_files(inputs, ignore):
        if path.resolve() not in taken:
            taken.add(path.resolve())
            if per_channel:
                name = name.with_name(_folder_name(path.stem.rpartition("_")[0] or path.absolute().parent.name))
            groups[name, path.parent if per_channel else path].append(path)
    found = [
        RecordingFiles(name, tuple(sorted(paths, key=_by_number)), per_channel) for (name, _), paths in groups.items()
    ]
    if not found:
        raise InputError(f"{', '.join(map(str, inputs))}: holds no recordings; need WAV, FLAC or BirdPark HDF5 files")

    places: dict[str, RecordingFiles] = {}
    for files in found:
        if (other := places.setdefault(str(files.name).casefold(), files)) is not files:
            raise InputError(
                f"{other.paths[0]} and {files.paths[0]} would share the output {files.name}; run them apart"
            )
    if sensor_files is None:
        return found
    if not sensor_files.is_dir():
        if len(found) > 1:
            raise InputError(
                f"{sensor_files}: is one file for {len(found)} recordings; need a folder with a file for each"
            )
        return [replace(found[0], sensor_paths=(sensor_files,))]
    namesakes: dict[Path, list[Path]] = defaultdict(list)
    for path, name in sensors.items():
        namesakes[name].append(path)
    return [replace(files, sensor_paths=tuple(namesakes[files.name])) for files in found]


def _named_files(inputs: Sequence[Path], ignore: Callable[[Path], bool]) -> Iterator[tuple[Path, Path]]:
    for given in inputs:
        if not given.is_dir():
            yield Path(_folder_name(given.stem)), given
            continue
        top = Path(given.resolve().name if len(inputs) > 1 else "")
        for path in files_under(given, SOUND_SUFFIXES | HDF5_SUFFIXES):
            if path.name != BIRDPARK_ANNOTATIONS and not ignore(path):
                yield top / path.relative_to(given).with_name(_folder_name(path.stem)), path


def _folder_name(stem: str) -> str:
    return stem if stem.strip(".") else "_"  # the stem of "...wav" would lead out of the output folder


def _by_number(path: Path) -> str:
    """A sort key that puts mic2 before mic10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.stem.casefold())
