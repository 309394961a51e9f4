"""Running a network over a recording of any length, in overlapping windows."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch

from modeling_vib2sound import SeparationModel

OVERLAP_SHARE = 0.25
TRACKS_PER_BATCH = {"cpu": 16}  # windows x birds; more would fall out of the processor's cache
TRACKS_PER_GPU_BATCH = 256


def window_spans(length: int, window: int, stride: int) -> Iterator[tuple[int, int]]:
    """Windows on a fixed grid. The last takes what is left, so that it is never a sliver."""
    count = max(round((length - window) / stride), 0) + 1
    for start in range(0, (count - 1) * stride, stride):
        yield start, start + window
    yield (count - 1) * stride, length


@torch.inference_mode()
def separate_in_windows(
    model: SeparationModel, microphones: np.ndarray, accelerometers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return sources (bird, sample) and calling probabilities (bird, frame), cross-faded between windows."""
    (birds, length), config, hop = accelerometers.shape, model.config, model.config.hop_length
    window_frames = round(config.window_s * config.sample_rate / hop)
    overlap = round(OVERLAP_SHARE * window_frames) * hop
    fade_in = np.sin(np.linspace(0, np.pi / 2, overlap, endpoint=False, dtype=np.float32)) ** 2
    sources, calling = np.zeros((birds, length), np.float32), np.zeros((birds, length // hop + 1), np.float32)
    batch_size = max(TRACKS_PER_BATCH.get(model.device.type, TRACKS_PER_GPU_BATCH) // birds, 1)

    spans = window_spans(length, window_frames * hop, window_frames * hop - overlap)
    for _, alike in itertools.groupby(spans, key=lambda span: span[1] - span[0]):
        while batch := list(itertools.islice(alike, batch_size)):
            output = model(
                *(
                    torch.from_numpy(np.stack([channels[:, start:stop] for start, stop in batch])).to(model.device)
                    for channels in (microphones, accelerometers)
                )
            )
            for (start, _), tracks, probabilities in zip(
                batch, output.sources.cpu().numpy(), output.calling.cpu().numpy(), strict=True
            ):
                _fade_into(sources, tracks, start, fade_in)
                _fade_into(calling, probabilities, start // hop, fade_in[::hop])
    return sources, calling


def _fade_into(whole: np.ndarray, part: np.ndarray, start: int, fade_in: np.ndarray) -> None:
    if start:
        earlier = whole[:, start : start + len(fade_in)]
        part[:, : len(fade_in)] = earlier + fade_in * (part[:, : len(fade_in)] - earlier)
    whole[:, start : start + part.shape[1]] = part
