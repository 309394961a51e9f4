"""A recording of a group, checked once, at the door."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .audio import read_audio
from .errors import InputError

MOST_CHANNELS = 32  # of each kind
LOWEST_RATE, HIGHEST_RATE = 4_000, 1_000_000


@dataclass(frozen=True)
class Recording:
    microphones: np.ndarray  # float32 (microphone, sample)
    accelerometers: np.ndarray  # float32 (bird, sample), in raw units
    sample_rate: float
    birds: tuple[str, ...]

    @property
    def length(self) -> int:
        return self.microphones.shape[1]

    @classmethod
    def from_arrays(
        cls, microphones: ArrayLike, accelerometers: ArrayLike, sample_rate: float, birds: Sequence[str] | None = None
    ) -> Self:
        heard, felt = _channels(microphones, "microphone"), _channels(accelerometers, "accelerometer")
        if heard.shape[1] != felt.shape[1]:
            raise InputError(
                f"the microphones have {heard.shape[1]} samples and the accelerometers {felt.shape[1]}; "
                "need equal lengths"
            )
        if not LOWEST_RATE <= sample_rate <= HIGHEST_RATE:
            raise InputError(f"the sample rate is {sample_rate}; need {LOWEST_RATE:,} to {HIGHEST_RATE:,} Hz")
        names = tuple(f"bird{row + 1}" for row in range(len(felt))) if birds is None else tuple(birds)
        if len(names) != len(felt) or len(set(names)) != len(felt) or not all(names):
            raise InputError(
                f"got the bird names {list(names)}; need {len(felt)} different ones, one per accelerometer"
            )
        return cls(heard, felt, float(sample_rate), names)


def _channels(values: ArrayLike, kind: str) -> np.ndarray:
    try:
        channels = np.atleast_2d(np.asarray(values, np.float32))
    except (ValueError, TypeError) as error:
        raise InputError(f"the {kind}s are not equally long rows of numbers; need ({kind}, sample)") from error
    if channels.ndim != 2 or not channels.size:
        raise InputError(f"the {kind}s have shape {channels.shape}; need ({kind}, sample), with at least one of each")
    if len(channels) > min(MOST_CHANNELS, channels.shape[1]):
        advice = "transpose the array" if channels.shape[1] <= MOST_CHANNELS else f"at most {MOST_CHANNELS} rows"
        raise InputError(f"the {kind}s have shape {channels.shape}; need ({kind}, sample): {advice}")
    for row, samples in enumerate(channels):
        if not (finite := np.isfinite(samples)).all():
            raise InputError(
                f"{kind} {row + 1} of {len(channels)} has {np.count_nonzero(~finite)} NaN or infinite samples, "
                f"the first at index {finite.argmin()}; need finite values"
            )
    return channels


@dataclass(frozen=True)
class ChannelMap:
    """Which channels of a file are which, counted from 0. Messages count from 1, as audio editors do."""

    microphones: tuple[int, ...] = ()
    accelerometers: tuple[int, ...] = ()

    def resolve(self, count: int) -> "ChannelMap":
        """Check the map against a file of `count` channels. A kind left empty gets the remaining channels."""
        named = self.microphones + self.accelerometers
        if count < 2:
            raise InputError("has 1 channel; need at least 2, a microphone and an accelerometer")
        if not named:
            raise InputError(f"has {count} channels; say which are sensors, as in --accelerometers 1,2")
        if max(named) >= count:
            raise InputError(f"has {count} channels, but channel {max(named) + 1} was asked for; need 1 to {count}")
        if twice := [channel for channel in named if named.count(channel) > 1]:
            raise InputError(f"channel {twice[0] + 1} is named twice; each is one microphone or one accelerometer")
        rest = tuple(channel for channel in range(count) if channel not in named)
        if not rest and not (self.microphones and self.accelerometers):
            raise InputError(f"all {count} channels are of one kind; need a microphone and an accelerometer")
        return ChannelMap(self.microphones or rest, self.accelerometers or rest)


def read_recording(
    path: Path, channels: ChannelMap, birds: Sequence[str] | None = None
) -> tuple[Recording, ChannelMap]:
    """Read one multi-channel file. Also returns the complete channel map."""
    samples, rate = read_audio(path)
    try:
        channels = channels.resolve(len(samples))
        heard, felt = samples[list(channels.microphones)], samples[list(channels.accelerometers)]
        return Recording.from_arrays(heard, felt, rate, birds), channels
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
