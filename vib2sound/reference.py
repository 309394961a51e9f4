"""Noticing a reference microphone that hears nothing, since the tracks are cut from it."""

import numpy as np

from vib2sound_data.errors import InputError

DEAF, HEARING = 3.0, 30.0  # a microphone's loudest frame over its quiet ones, in power


class ReferenceCheck:
    def __init__(self, rate: float) -> None:
        self._frame = round(0.02 * rate)
        self._deaf_s: list[tuple[float, float]] = []
        self._worked = self._others_worked = False

    def listen(self, microphones: np.ndarray, sensors: np.ndarray, start_s: float, stop_s: float) -> None:
        frame = min(self._frame, microphones.shape[1])
        frames = microphones[:, : microphones.shape[1] // frame * frame].reshape(len(microphones), -1, frame)
        steps = np.diff(frames)
        powers = np.einsum("mfs,mfs->mf", steps, steps)
        contrast = powers.max(1) / (np.percentile(powers, 10, axis=1) + 1e-30)
        only_hiss = contrast[0] < DEAF and contrast.max() > HEARING
        drops_out = np.mean(powers[0] == 0) > 0.05 and np.ptp(sensors, 1).any()
        self._worked |= contrast[0] >= DEAF or (powers[0].any() and drops_out)
        if only_hiss or drops_out:
            self._others_worked |= powers[1:].any()
            self._deaf_s.append((start_s, stop_s))

    def warnings(self) -> list[str]:
        """Raises if it never worked and another microphone did."""
        if self._others_worked and not self._worked:
            raise InputError("the reference microphone is dead, so every track would be; pick another with --reference")
        if not self._deaf_s:
            return []
        span = f"between {self._deaf_s[0][0]:.1f} and {self._deaf_s[-1][1]:.1f} s"
        return [f"the reference microphone, and so every track, is dead at times {span}; --reference picks another"]
