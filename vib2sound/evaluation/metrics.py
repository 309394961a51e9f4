"""The paper's distances between a clean and a predicted vocalization, and the SI-SDR improvement.

The paper does not state its spectrogram's scale. Here it is the linear magnitude of its 384/96 Hann STFT, after the
mixture is brought to unit RMS, scaled so that white noise of unit RMS has unit power in every bin.
"""

import numpy as np
import torch
from scipy import stats

from modeling_vib2sound import SeparationConfig
from modeling_vib2sound.losses import si_sdr_improvement
from modeling_vib2sound.spectral import stft
from vib2sound_data.signals import rms

N_FFT, HOP_LENGTH = SeparationConfig.n_fft, SeparationConfig.hop_length
HANN_POWER = 0.375


def euclidean(clean: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """For each frame of two (bin, frame) spectrograms."""
    return np.linalg.norm(clean - predicted, axis=0)


def cosine(clean: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """For each frame. A silent frame has no direction: it is 0 from another silent one, and 1 from any other."""
    sizes = np.linalg.norm(clean, axis=0) * np.linalg.norm(predicted, axis=0)
    both_silent = ~clean.any(0) & ~predicted.any(0)
    return 1 - np.divide((clean * predicted).sum(0), sizes, out=both_silent.astype(float), where=sizes > 0)


def spearman(clean: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """For each frame, one minus the rank correlation. Ties share their mean rank, and a flat frame counts as silent."""
    return cosine(*(stats.rankdata(each, axis=0) - (len(each) + 1) / 2 for each in (clean, predicted)))


DISTANCES = {"euclidean": euclidean, "cosine": cosine, "spearman": spearman}


def magnitudes(waveforms: np.ndarray, mixture: np.ndarray) -> np.ndarray:
    """(..., sample) -> (..., bin, frame), on the scale that this module's first lines state."""
    scaled = torch.tensor(waveforms / rms(mixture), dtype=torch.float32)
    return stft(scaled, N_FFT, HOP_LENGTH).abs().double().numpy() / (HANN_POWER * N_FFT) ** 0.5


def score_vocalization(
    predicted: np.ndarray, clean: np.ndarray, mixture: np.ndarray, calling: np.ndarray | None = None
) -> dict[str, float]:
    """Score three (sample,) waveforms of one length.

    Each distance is the mean over the frames whose centre lies in the vocalization: where `calling` is true or, by
    default, from the first to the last sample of `clean` that is not zero.
    """
    if calling is None:
        calling = np.maximum.accumulate(clean != 0) & np.maximum.accumulate(clean[::-1] != 0)[::-1]
    if not predicted.shape == clean.shape == mixture.shape == calling.shape or not calling.any():
        raise ValueError("need three waveforms of one length, and a vocalization that is not silent")
    frames = np.flatnonzero(calling[::HOP_LENGTH])
    if not len(frames):  # it is shorter than a hop
        frames = np.array([calling.argmax() // HOP_LENGTH])
    spectrograms = magnitudes(np.stack([clean, predicted]), mixture)[..., frames]
    gain = si_sdr_improvement(*(torch.tensor(each / rms(mixture)) for each in (predicted, clean, mixture)))
    return {name: float(distance(*spectrograms).mean()) for name, distance in DISTANCES.items()} | {
        "si_sdr_improvement": gain.item()
    }
