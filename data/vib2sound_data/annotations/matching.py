"""Which recording, and which of its birds, each mark belongs to. Nothing is guessed."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath, PureWindowsPath

import numpy as np

from ..errors import InputError
from ..files.discovery import BIRDPARK_ANNOTATIONS, HDF5_SUFFIXES, RecordingFiles, files_under
from ..files.reader import FileRecording
from .readers import SUFFIXES, Mark, UnknownFormError, read_marks

WHISPERSEG_SENSOR = re.compile(r"bird(\d+)")  # NAME.birdK.json counts the accelerometers from 0
SAME_TIME_S = 0.001


@dataclass(frozen=True)
class Calls:
    """One bird's calls in one recording, in order."""

    spans_s: np.ndarray  # (call, 2)
    types: tuple[str, ...] = ()  # for each call, if annotated


class Annotations:
    """The marks in some files and folders, sorted by recording. Those of other recordings are left out."""

    def __init__(self, paths: Sequence[Path], recordings: Sequence[RecordingFiles]) -> None:
        self._namesakes: dict[str, list[Path]] = defaultdict(list)
        for files in recordings:
            self._namesakes[_key(files.name.name)].append(files.name)
        # Recording -> (annotation file, what its name has after the recording's) -> marks
        self._marks: dict[Path, dict[tuple[Path, str], list[Mark]]] = defaultdict(lambda: defaultdict(list))
        strays: dict[Path, list[Mark]] = defaultdict(list)
        for path, named in _annotation_files(paths):
            own = self._find(path.absolute())
            try:
                marks = read_marks(path)
            except UnknownFormError:
                if own or named:
                    raise
                continue
            places = {name: self._find(PureWindowsPath(name)) if name else own for name in {m.recording for m in marks}}
            for mark in marks:
                if found := places[mark.recording]:
                    self._marks[found[0]][path, found[1] or (own[1] if own else path.stem)].append(mark)
                elif named and not mark.recording:
                    strays[path].append(mark)
        if not self._marks and len(recordings) == 1:  # there is nothing else that they could be about
            for path, marks in strays.items():
                self._marks[recordings[0].name][path, path.stem] = marks
        elif strays:
            raise InputError(
                f"{next(iter(strays))}: is named after none of the recordings; call it RECORDING.csv or so"
            )
        if not self._marks:
            raise InputError(
                f"{', '.join(map(str, paths))}: marks no calls in these recordings; "
                f"name each file after its recording, as in {recordings[0].name.name}.csv"
            )

    def __contains__(self, files: RecordingFiles) -> bool:
        return files.name in self._marks

    def calls(self, files: RecordingFiles, recording: FileRecording) -> list[Calls | None]:
        """For each accelerometer. None for a bird without marks, which is unannotated and need not be silent."""
        found: list[dict[Path, list[tuple[float, float, str]]]] = [defaultdict(list) for _ in recording.birds]
        rows = {_key(name): row for row, name in enumerate(recording.birds)}
        for (path, rest), marks in self._marks[files.name].items():
            for mark in marks:
                unit = recording.sample_rate if mark.in_samples else 1
                if mark.onset / unit >= (duration_s := recording.length / recording.sample_rate):
                    raise InputError(
                        f"{mark.place}: marks a call at {mark.onset / unit:g} s, "
                        f"after the end of {files.paths[0].name} ({duration_s:g} s)"
                    )
                if mark.offset > mark.onset:  # a point is no call
                    call = mark.onset / unit, min(mark.offset / unit, duration_s), mark.call_type
                    found[_sensor(mark, rest, rows, recording)][path].append(call)
        return [_joined(own, bird) if own else None for own, bird in zip(found, recording.birds, strict=True)]

    def _find(self, path: PurePath) -> tuple[Path, str] | None:
        """The recording that a file is named after, and the rest of its name. OUT/NAME/segments.csv is NAME's."""
        if path.name.casefold().startswith("segments.") and "segments" not in self._namesakes:
            path = path.parent
        name = _key(path.name)
        for cut in [len(name), *(each.start() for each in reversed(list(re.finditer(r"[._]", name))))]:
            if namesakes := self._namesakes.get(name[:cut]):
                return _nearest(namesakes, path), name[cut + 1 :].rpartition(".")[0]
        return None


def _annotation_files(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether the user named it."""
    for given in paths:
        if not given.exists():
            raise InputError(f"{given}: no such file or folder of annotations")
        if not given.is_dir():
            yield given, True
            continue
        for path in files_under(given, SUFFIXES | HDF5_SUFFIXES):
            if path.suffix.lower() in SUFFIXES or path.name == BIRDPARK_ANNOTATIONS:
                yield path, False


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _nearest(namesakes: list[Path], path: PurePath) -> Path:
    """Of recordings with one name, the one in the same folders as `path`."""
    alike = [name for name in namesakes if path.parts[-len(name.parts) : -1] == name.parts[:-1]]
    if len(namesakes) > 1 and not alike:
        raise InputError(f"{path}: fits both {namesakes[0]} and {namesakes[1]}; mirror the recordings' folders")
    return max(alike or namesakes, key=lambda name: len(name.parts))


def _sensor(mark: Mark, rest_of_name: str, rows: dict[str, int], recording: FileRecording) -> int:
    """By a bird's name in the mark, by the file's name, by its channel, or because there is only one bird."""
    birds = ", ".join(recording.birds)
    if mark.bird:
        if _key(mark.bird) not in rows:
            raise InputError(f"{mark.place}: names the bird {mark.bird!r}, but the birds are {birds}; see --birds")
        return rows[_key(mark.bird)]
    if len(named := {rows[_key(label)] for label in mark.labels if _key(label) in rows}) == 1:
        return named.pop()
    parts = _key(rest_of_name).split(".")
    for part in [*parts, *(part.rpartition("_")[2] for part in parts)]:
        if numbered := WHISPERSEG_SENSOR.fullmatch(part):
            if int(numbered[1]) >= len(rows):
                raise InputError(f"{mark.place}: {part} in a file's name counts from 0; there are {len(rows)} birds")
            return int(numbered[1])
        if part in rows:
            return rows[part]
    if mark.channel and mark.channel - 1 in recording.map.accelerometers:
        return recording.map.accelerometers.index(mark.channel - 1)
    if len(rows) == 1:
        return 0
    labelled = f" with {mark.labels[-1]!r}" if mark.labels else ""
    raise InputError(
        f"{mark.place}: does not say{labelled} which bird called; label it with one of {birds} (see --birds), "
        f"or name the file RECORDING.{recording.birds[0]}.csv or so"
    )


def _joined(by_file: dict[Path, list[tuple[float, float, str]]], bird: str) -> Calls:
    """Marks that overlap become one call. Two files may cover the same time only if they agree."""
    files = sorted((sorted(set(calls)), path) for path, calls in by_file.items())
    for (first, path), (second, other) in itertools.pairwise(files):
        times = [np.array(sorted({call[:2] for call in calls})) for calls in (first, second)]
        same = times[0].shape == times[1].shape and np.abs(times[0] - times[1]).max() <= SAME_TIME_S
        if not same and second[0][0] < first[-1][1]:
            raise InputError(f"{path} and {other}: mark the calls of {bird} differently; give only one of them")
    spans_s: list[list[float]] = []
    types = []
    for onset_s, offset_s, call_type in sorted(call for calls, _ in files for call in calls):
        if spans_s and onset_s < spans_s[-1][1] - SAME_TIME_S:
            spans_s[-1][1] = max(spans_s[-1][1], offset_s)
        else:
            spans_s.append([onset_s, offset_s])
            types.append(call_type)
    return Calls(np.array(spans_s), tuple(types))
