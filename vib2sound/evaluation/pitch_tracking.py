"""A call's pitch, by Praat."""

from dataclasses import dataclass

import numpy as np

from vib2sound_data.signals import equalize, remove_drift

STEP_S = 0.002
HARMONIC = 0.6  # the share of a call's frames that must have a pitch on its own sensor, which no overlap disturbs


@dataclass(frozen=True)
class PitchTracker:
    low_hz: float
    high_hz: float

    def contour(self, sound: np.ndarray, rate: float) -> np.ndarray:
        """Praat's pitch in each frame; 0 where it finds none."""
        import parselmouth

        if len(sound) / rate <= 3 / self.low_hz + STEP_S:  # Praat needs three periods
            return np.zeros(1)
        call = parselmouth.Sound(remove_drift(sound, rate, self.low_hz / 2).astype(np.float64), rate)
        return call.to_pitch(STEP_S, self.low_hz, self.high_hz).selected_array["frequency"]

    def mean(self, sound: np.ndarray, rate: float) -> float:
        contour = self.contour(sound, rate)
        return float(contour[contour > 0].mean()) if contour.any() else np.nan

    def is_harmonic(self, sensor: np.ndarray, rate: float) -> bool:
        felt = equalize(remove_drift(sensor, rate), rate, (self.high_hz, 1.5 * self.high_hz), (0, -40))
        return bool(np.mean(self.contour(felt, rate) > 0) >= HARMONIC)
