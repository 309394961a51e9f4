"""Small operations on waveforms. Samples lie along the last axis."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import soxr
from scipy import fft, ndimage

BIRDPARK_RATE = 24414
DRIFT_HZ = 150.0


def resample(waveforms: np.ndarray, rate: float, new_rate: float, quality: str = "HQ") -> np.ndarray:
    """Resample (channel, sample) or (sample,) without shifting it in time."""
    if rate == new_rate:
        return waveforms
    return soxr.resample(np.ascontiguousarray(waveforms.T), rate, new_rate, quality).T


def place(waveforms: np.ndarray, onset: int, length: int) -> np.ndarray:
    """Put waveforms at `onset` in `length` samples of silence, cutting what sticks out at either end."""
    placed = np.zeros((*waveforms.shape[:-1], length), waveforms.dtype)
    start, stop = max(onset, 0), min(onset + waveforms.shape[-1], length)
    if start < stop:
        placed[..., start:stop] = waveforms[..., start - onset : stop - onset]
    return placed


def hold(waveforms: np.ndarray, onset: int, length: int) -> np.ndarray:
    """Like `place`, but the first and last values fill the rest, since zeros would be a step in a raw sensor."""
    if (onset, length) == (0, waveforms.shape[-1]):
        return waveforms
    return waveforms.take(np.arange(-onset, length - onset), -1, mode="clip")


def rms(waveforms: np.ndarray) -> float:
    """Root mean square, floored so that it can divide."""
    return float(np.sqrt(np.mean(np.square(waveforms)))) + 1e-12


def amplitude(level_db: float) -> float:
    return float(10 ** (level_db / 20))


def equalize(
    waveforms: np.ndarray, rate: float, points_hz: Sequence[float], gains_db: Sequence[float] | np.ndarray
) -> np.ndarray:
    """Apply the zero-phase filter whose gain runs through the given points."""
    length = waveforms.shape[-1]
    size = fft.next_fast_len(length + 128, real=True)
    gains = np.exp(np.interp(fft.rfftfreq(size, 1 / rate), points_hz, gains_db).astype(np.float32) * 0.11513)
    return fft.irfft(fft.rfft(waveforms, size) * gains, size)[..., :length]


def remove_drift(waveforms: np.ndarray, rate: float, cutoff_hz: float = DRIFT_HZ) -> np.ndarray:
    """Remove offset and slow drift, so that a clip can be spliced into silence without a step."""
    from scipy import signal  # takes 0.5 s to import, and separating never comes here

    padding = min(round(2 * rate / cutoff_hz), waveforms.shape[-1] - 1)
    centred = waveforms.astype(np.float64) - waveforms[..., :1]
    return signal.sosfiltfilt(_high_pass(rate, cutoff_hz), centred, padlen=padding).astype(np.float32)


@cache
def _high_pass(rate: float, cutoff_hz: float) -> np.ndarray:
    from scipy import signal

    return signal.butter(4, cutoff_hz, "highpass", fs=rate, output="sos")


def smooth(waveforms: np.ndarray, rate: float, width_s: float) -> np.ndarray:
    return ndimage.uniform_filter1d(waveforms, max(round(width_s * rate), 1), axis=-1)


def envelope(waveform: np.ndarray, rate: float, width_s: float = 0.005) -> np.ndarray:
    return np.sqrt(np.maximum(smooth(np.square(waveform), rate, width_s), 0))


def wander(length: int, knots: int, rng: np.random.Generator) -> np.ndarray:
    """A random curve of about unit size that changes direction `knots` times."""
    places = np.linspace(0, length, knots + 2)
    return np.interp(np.arange(length), places, rng.standard_normal(knots + 2)).astype(np.float32)


def white_noise(shape: int | tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32)


def runs(flags: np.ndarray, shortest_gap: int = 0, shortest: int = 0) -> np.ndarray:
    """Stretches of true values as rows of (start, stop). Short gaps are bridged, then short stretches dropped."""
    padded = np.concatenate([[False], flags, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    wide = edges[2::2] - edges[1:-1:2] >= shortest_gap
    keep = np.ones(len(edges), bool)
    keep[1:-1] = np.repeat(wide, 2)
    spans = edges[keep].reshape(-1, 2)
    return spans[spans[:, 1] - spans[:, 0] >= shortest]


def find_calls(sound: np.ndarray, rate: float) -> np.ndarray:
    """Rows of (onset, offset) in seconds for a clean recording of one bird."""
    level = envelope(sound, rate)
    peak = level.max()
    # A tightly cut call has no pause from which to learn the noise, hence the upper bound.
    threshold = np.clip(3 * np.percentile(level, 10), peak * amplitude(-32), peak * amplitude(-18))
    return runs(level > threshold, shortest_gap=round(0.006 * rate), shortest=round(0.012 * rate)) / rate
