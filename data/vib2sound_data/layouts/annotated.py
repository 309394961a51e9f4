"""Continuous recordings in multi-channel WhisperSeg's layout.

NAME.flac holds the accelerometers and then one microphone. NAME.birdK.json marks the calls on accelerometer K.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..audio import read_audio
from ..clips import TAIL_S, Clip
from ..errors import InputError
from ..files.discovery import SOUND_SUFFIXES, files_under

ANNOTATION = re.compile(r"(?P<recording>[^.].*)\.bird(?P<sensor>\d+)\.json")


def annotation_files(folder: Path) -> dict[str, dict[int, Path]]:
    """Recording name -> accelerometer row -> file."""
    found: dict[str, dict[int, Path]] = {}
    for path in sorted(folder.iterdir()):
        if match := ANNOTATION.fullmatch(path.name):
            found.setdefault(match["recording"], {})[int(match["sensor"])] = path
    return found


def read_calls(path: Path) -> np.ndarray:
    """Rows of (onset, offset) in seconds, in order."""
    try:
        marked = json.loads(path.read_bytes())
        calls_s = np.array(sorted(zip(marked["onset"], marked["offset"], strict=True)), float).reshape(-1, 2)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: need JSON with equally long lists 'onset' and 'offset' ({error})") from error
    if not (calls_s[:, 0] <= calls_s[:, 1]).all():
        raise InputError(f"{path}: a call has no time, or ends before it starts; need onset <= offset in seconds")
    return calls_s


def read_annotated(folder: Path) -> Iterator[Clip]:
    """Each annotated bird's lone calls with their surroundings, and the stretches in which it is silent."""
    recordings = {path.stem: path for path in files_under(folder, SOUND_SUFFIXES) if path.parent == folder}
    for name, files in annotation_files(folder).items():
        if name not in recordings:
            raise InputError(f"{next(iter(files.values()))}: has no recording; need {name}.wav or {name}.flac")
        channels, rate = read_audio(recordings[name])
        if max(files) >= len(channels) - 1:
            raise InputError(
                f"{recordings[name]}: has {len(channels)} channels; {files[max(files)].name} needs {max(files) + 2}"
            )
        calls_s = {row: read_calls(path) for row, path in files.items()}
        for row, own_s in calls_s.items():
            if not len(own_s):
                continue
            if own_s[-1, 0] * rate >= channels.shape[1]:
                raise InputError(f"{files[row]}: marks a call at {own_s[-1, 0]:g} s, after the recording's end")
            whole = Clip(channels[-1:], channels[row], None, own_s, f"{name}.bird{row}", folder.resolve().name, rate)
            rivals_s = np.concatenate([np.empty((0, 2)), *(marks for other, marks in calls_s.items() if other != row)])
            overlap = whole.calling(tail_s=TAIL_S) * replace(whole, calls_s=rivals_s).calling()
            # Time before the first mark and after the last may never have been looked at.
            start, stop = whole.span()
            for piece in whole.cut(start, stop).pieces():
                if not overlap[start : start + piece.length].any():
                    yield piece
                start += piece.length
