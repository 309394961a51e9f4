"""Stretches in which an accelerometer says nothing about its bird."""

import numpy as np

from .signals import runs

STUCK_S = 0.005
CLIPPED_SHARE = 0.02


def stuck_spans(sensor: np.ndarray, rate: float) -> np.ndarray:
    """Rows of (start, stop): samples over which the value never changes."""
    return runs(sensor[1:] == sensor[:-1], shortest=round(STUCK_S * rate)) + np.array([0, 1])


def is_usable(stretch: np.ndarray, rate: float) -> bool:
    """Whether a stretch of one sensor is nowhere stuck, and does not keep hitting a limit."""
    at_limit = max(np.count_nonzero(stretch == stretch.min()), np.count_nonzero(stretch == stretch.max()))
    return bool(at_limit <= max(CLIPPED_SHARE * len(stretch), 3)) and not len(stuck_spans(stretch, rate))
