"""From a user's arrays to a network's batch. The networks condition their own input, so raw values pass unchanged."""

from typing import Any

import numpy as np
from transformers import BatchFeature, FeatureExtractionMixin

SAME_RATE = 1e-4  # 24,414.0625 Hz needs no resampling for a model of 24,414 Hz


class Vib2SoundFeatureExtractor(FeatureExtractionMixin):
    def __init__(self, sampling_rate: int = 24414, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sampling_rate = sampling_rate

    def __call__(
        self, microphones: Any, accelerometers: Any, sampling_rate: float, return_tensors: str = "pt"
    ) -> BatchFeature:
        """Take a clip's (microphone, sample) and (bird, sample), or a list of clips for each, in any units."""
        if abs(sampling_rate / self.sampling_rate - 1) >= SAME_RATE:
            raise ValueError(f"got {sampling_rate} Hz; resample to {self.sampling_rate} Hz, or use the pipeline")
        heard, felt = (
            [np.asarray(clip, np.float32) for clip in (each if np.ndim(each[0]) == 2 else [each])]
            for each in (microphones, accelerometers)
        )
        lengths = [clip.shape[-1] for clip in heard]
        if any(clip.ndim != 2 for clip in heard + felt) or lengths != [clip.shape[-1] for clip in felt]:
            raise ValueError("need (microphone, sample) and (bird, sample), equally long in each clip")

        def batch(clips: list[np.ndarray], mode: Any) -> np.ndarray:
            return np.stack([np.pad(clip, ((0, 0), (0, max(lengths) - clip.shape[1])), mode) for clip in clips])

        # Zeros after a raw sensor's offset would be a huge step, so it holds its last value.
        padded = {"microphones": batch(heard, "constant"), "accelerometers": batch(felt, "edge")}
        return BatchFeature(padded | {"lengths": np.array(lengths)}, return_tensors)
