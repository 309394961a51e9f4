"""What the spectra say of each channel: its band, its kind, and its neighbours' calls."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .survey import Survey

PITCH_HZ = (400, 1600)  # where a sensor feels a call
TIMBRE_HZ = (2500, 6000)  # where a microphone hears most of it, and a sensor nothing
STANDS_OUT_DB = 10
FEWEST_FRAMES = 8


@dataclass(frozen=True)
class Traits:
    noise_rms: float
    events_db: float  # the loudest frames over the quiet ones
    top_hz: float | None  # how high its clearest sounds reach; None if nothing stands out
    is_sensor: bool | None  # None if there is too little to tell by


def _decibels(ratio: np.ndarray) -> np.ndarray:
    return 10 * np.log10(ratio + 1e-30)


def _band(found: Survey, low_hz: float, high_hz: float) -> np.ndarray:
    return (found.hz >= low_hz) & (found.hz <= high_hz)


def _over_noise(spectra: np.ndarray) -> np.ndarray:
    """(frame, bin) over the mean spectrum of the quietest fifth of the frames that are not stuck."""
    total = spectra.sum(1)
    quiet = (total > 0) & (total <= np.percentile(total[total > 0], 20))
    return spectra / (spectra[quiet].mean(0) + 1e-30)


def _pitched(over_noise: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """The frames with a clear, lasting peak in the pitch band, as a call has and a click has not."""
    band = over_noise[:, pitch]
    peaked = (band.max(1) > 100) & (band.max(1) > 20 * np.percentile(band, 25, axis=1))
    peaks = band.argmax(1)
    peaked &= peaks > 0  # at the band's lower edge, it is the slope of a rumble
    return ndimage.binary_opening(peaked & (np.abs(np.diff(peaks, prepend=peaks[:1])) <= 1), np.ones(2))


def traits(found: Survey, row: int) -> Traits:
    spectra = found.spectra[row]
    total = spectra.sum(1)
    if not total.any():
        return Traits(0.0, 0.0, None, None)
    noise = np.percentile(total[total > 0], 10)
    noise_rms, events_db = float(np.sqrt(noise)), float(_decibels(np.percentile(total, 99.5) / noise))
    over_noise = _over_noise(spectra)
    calls = over_noise[_pitched(over_noise, _band(found, *PITCH_HZ))]
    if len(calls) < FEWEST_FRAMES:
        return Traits(noise_rms, events_db, None, None)
    typical_db = _decibels(np.percentile(ndimage.uniform_filter1d(calls, 9), 30, axis=0))
    audible = found.hz[typical_db > STANDS_OUT_DB]
    timbre = _band(found, *TIMBRE_HZ)
    drop_db = typical_db[_band(found, *PITCH_HZ)].mean() - typical_db[timbre].mean() if timbre.any() else np.inf
    return Traits(noise_rms, events_db, float(audible.max()) if len(audible) else None, bool(drop_db > STANDS_OUT_DB))


def crosstalk_db(found: Survey, sensors: tuple[int, ...]) -> dict[int, tuple[int, float]]:
    """For each sensor that shows another bird's calls: that bird's row, and how far under its own sensor they lie."""
    pitch = _band(found, *PITCH_HZ)
    bands = {row: _over_noise(found.spectra[row])[:, pitch] for row in sensors if found.spectra[row].any()}
    worst: dict[int, tuple[int, float]] = {}
    for caller, own in bands.items():
        frames = np.flatnonzero(_pitched(own, np.ones(own.shape[1], bool)))
        peaks = own[frames].argmax(1)
        for listener, other in bands.items():
            if listener == caller or len(frames) < FEWEST_FRAMES:
                continue
            there, here = own[frames, peaks], other[frames, peaks]
            # Birds that call together do so at different pitches, so what is left at the caller's is crosstalk.
            if (
                np.median(here) > 10
                and (under_db := float(np.median(_decibels(there / here)))) < worst.get(listener, (0, np.inf))[1]
            ):
                worst[listener] = caller, under_db
    return worst
