"""A recording with its calls, from annotations as far as there are any, and otherwise from a model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from modeling_vib2sound import SeparationModel
from vib2sound_data.alignment import Aligned
from vib2sound_data.annotations.matching import Annotations, Calls
from vib2sound_data.cutting import Cutter
from vib2sound_data.errors import InputError, naming
from vib2sound_data.files.channel_map import ChannelChoice
from vib2sound_data.files.discovery import RecordingFiles
from vib2sound_data.files.reader import Channels, FileRecording
from vib2sound_data.sensor_check import SensorCheck

from ..separator import Separator
from .harvest import harvest

DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-2]\d|3[01])(?!\d{7})")


def day_of(files: RecordingFiles) -> str:
    """The date in a recording's name or folders, the nearest first, or else the name of its folder."""
    for part in reversed([*files.paths[0].absolute().parent.parts[-len(files.name.parts) :], files.name.name]):
        if date := DATE.search(part):
            return "-".join(date.groups())
    return files.paths[0].absolute().parent.name


@dataclass(frozen=True)
class Labelled:
    cutter: Cutter
    annotated: Sequence[Calls | None]  # for each bird
    trusted: list[np.ndarray]  # for each bird's calls: whether it may serve as an example of that bird


class Labeller:
    """With annotations, a model only finds the calls of unannotated birds, so that overlaps with those are known."""

    def __init__(
        self,
        recordings: Sequence[RecordingFiles],
        choice: ChannelChoice,
        birds: Sequence[str] | None,
        annotations: Sequence[Path],
        model: str | None,
    ) -> None:
        self.annotations = Annotations(annotations, recordings) if annotations else None
        self.recordings = [files for files in recordings if self.annotations is None or files in self.annotations]
        self._choice, self._birds, self._model_name = choice, birds, model
        self._check = SensorCheck()

    @cached_property
    def model(self) -> SeparationModel:
        model = Separator.from_pretrained(self._model_name).model
        if model.config.num_voices:
            raise InputError(
                f"{self._model_name}: ignores the sensors, so it cannot tell who called; need another model"
            )
        return model

    def open(self, files: RecordingFiles) -> tuple[FileRecording, list[Calls | None]]:
        recording = FileRecording(Channels(files), self._choice, self._birds)
        return recording, self.annotations.calls(files, recording) if self.annotations else [None] * len(
            recording.birds
        )

    def __call__(self, files: RecordingFiles, rig: str = "") -> Labelled:
        recording, annotated = self.open(files)
        model = self.model if None in annotated else None
        with naming(files.label):
            found = harvest(model, recording) if model else None
            calls_s, trusted = [], []
            for row, calls in enumerate(annotated):
                calls_s.append(found.calls_s[row] if found and not calls else calls.spans_s)  # type: ignore[union-attr]
                trusted.append(
                    found.clean[row] if found and not self.annotations else np.full(len(calls_s[-1]), bool(calls))
                )
            aligned = found.aligned if found else Aligned.measured(recording)
            cutter = Cutter(aligned, calls_s, recording.birds, rig, files.name.as_posix(), day_of(files))
            if self.annotations:
                cutter = cutter.with_checked_sensors(self._check, [calls is not None for calls in annotated])
        return Labelled(cutter, annotated, trusted)
