"""The Python interface: arrays in, one track per bird out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from modeling_vib2sound import SeparationModel
from vib2sound_data.errors import InputError
from vib2sound_data.recording import Recording
from vib2sound_data.segments import Segment
from vib2sound_data.sensor_health import stuck_spans
from vib2sound_data.signals import place, resample

from .detection import find_segments
from .models import load_model
from .windows import separate_in_windows

SAME_RATE = 1e-4  # 24,414.0625 Hz needs no resampling for a model of 24,414 Hz


@dataclass(frozen=True)
class Separation:
    sources: np.ndarray  # float32 (bird, sample): each bird as the reference microphone heard it
    residual: np.ndarray  # float32 (sample,): the reference microphone minus all sources
    segments: list[Segment]  # who called when, in order of onset
    birds: tuple[str, ...]
    sample_rate: float


class Separator:
    def __init__(self, model: SeparationModel) -> None:
        self.model = model.eval()

    @classmethod
    def from_pretrained(cls, name: str | Path | None = None, device: str | None = None) -> Self:
        """Load the packaged model, a folder or a Hub id, by default onto a CUDA GPU if there is one."""
        model = load_model(name)
        torch.nn.Module.to(model, device or ("cuda" if torch.cuda.is_available() else "cpu"))
        return cls(model)

    def __call__(
        self,
        microphones: ArrayLike | torch.Tensor,
        accelerometers: ArrayLike | torch.Tensor,
        sample_rate: float,
        birds: Sequence[str] | None = None,
    ) -> Separation:
        """Separate microphones (microphone, sample) by accelerometers (bird, sample), both in raw units.

        The tracks have the input's rate, length and timing, and the level of the first microphone.
        """
        heard, felt = (
            values.detach().cpu().float().numpy() if isinstance(values, torch.Tensor) else values
            for values in (microphones, accelerometers)
        )
        return self.separate(Recording.from_arrays(heard, felt, sample_rate, birds))

    def separate(self, recording: Recording) -> Separation:
        config, rate, reference = self.model.config, recording.sample_rate, recording.microphones[0]
        if config.num_microphones not in (None, len(recording.microphones)):
            raise InputError(f"got {len(recording.microphones)} microphones; this model needs {config.num_microphones}")
        if not np.ptp(reference) and np.ptp(recording.microphones, axis=1).any():
            raise InputError("the first microphone is dead, and the tracks are cut from it; list a working one first")

        model_rate = rate if abs(rate / config.sample_rate - 1) < SAME_RATE else config.sample_rate
        sources, calling = separate_in_windows(
            self.model,
            _resample_channels(recording.microphones, rate, model_rate),
            _resample_channels(recording.accelerometers, rate, model_rate),
        )
        sources = place(resample(sources, model_rate, rate), 0, recording.length)
        segments = find_segments(calling, config.hop_length / model_rate, recording)
        return Separation(sources, reference - sources.sum(0), segments, recording.birds, rate)


def _resample_channels(channels: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    """Resample without turning an offset into a click at either end, or a stuck value into faint noise."""
    if rate == new_rate:
        return channels
    length, ratio = channels.shape[1], new_rate / rate
    resampled = np.empty((len(channels), int(np.ceil(length * ratio))), np.float32)
    for old, new in zip(channels, resampled, strict=True):
        first, last = float(old[0]), float(old[-1])
        without_line = old - np.linspace(first, last, length, dtype=np.float32)
        new[:] = place(resample(without_line, rate, new_rate), 0, len(new))
        new += np.linspace(first, last, len(new), dtype=np.float32)
        for start, stop in stuck_spans(old, rate):
            new[int(start * ratio) : int(np.ceil(stop * ratio))] = old[start]
    return resampled
