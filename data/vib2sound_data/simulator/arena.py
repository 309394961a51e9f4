"""A small reverberant box with microphones on its walls."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft

from ..signals import amplitude, equalize, rms, white_noise

SOUND_M_PER_S = 343.0
ECHO_S = 0.05  # the length of an impulse response
IMAGES = np.array(list(itertools.product(range(-2, 3), repeat=3)))  # mirror cells along each axis


@dataclass(frozen=True)
class Arena:
    size_m: np.ndarray  # (axis,)
    microphones_m: np.ndarray  # (microphone, axis)
    reflection: float  # the share of amplitude that a wall returns
    reverberation_s: float  # the time in which the diffuse sound falls by 60 dB
    diffuse_db: float  # its energy against the direct sound's at half a metre

    @classmethod
    def draw(cls, microphones: int, rng: np.random.Generator, scale: float = 1.0) -> Self:
        size_m = scale * rng.uniform([0.6, 0.5, 0.45], [1.5, 1.2, 1.0])
        places = rng.uniform([0.1, 0.1, 0.4], 0.9, (microphones, 3))
        walls = rng.permutation(max(microphones, 5))[:microphones] % 5  # four sides and the ceiling
        places[np.arange(microphones), walls // 2] = np.where(walls % 2, 0.04, 0.96)
        return cls(size_m, places * size_m, rng.uniform(0.25, 0.7), rng.uniform(0.03, 0.13), rng.uniform(-17, -2))

    def perch(self, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(0.12, [0.88, 0.88, 0.6]) * self.size_m

    def impulse_responses(self, position_m: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
        """(microphone, tap): mirror images for the early echoes, decaying noise for the late ones."""
        taps, count = round(ECHO_S * rate), len(self.microphones_m)
        images_m = IMAGES * self.size_m + np.where(IMAGES % 2, self.size_m - position_m, position_m)
        rays_m = self.microphones_m[:, None] - images_m
        distance_m = np.sqrt(np.square(rays_m).sum(-1))
        heading = rng.standard_normal(3)
        facing = (rays_m * np.where(IMAGES % 2, -1, 1)) @ heading / distance_m / np.linalg.norm(heading)
        gains = self.reflection ** np.abs(IMAGES).sum(1) * (1 + 0.5 * facing) * 0.5 / np.maximum(distance_m, 0.15)
        delays = np.rint(distance_m / SOUND_M_PER_S * rate).astype(int)

        since_s = (np.arange(taps) - delays.min(1, keepdims=True)) / rate
        diffuse = np.clip(since_s / 0.003, 0, 1) * np.exp(-6.9 * since_s / self.reverberation_s)
        diffuse *= amplitude(self.diffuse_db) / np.linalg.norm(diffuse, axis=1, keepdims=True)
        responses = (diffuse * white_noise((count, taps), rng)).astype(np.float32)
        np.add.at(responses, (np.arange(count)[:, None], delays), gains.astype(np.float32))
        return responses

    def record(self, sound: np.ndarray, position_m: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
        """(microphone, sample): the sound as each microphone hears it, longer by the echo."""
        responses = self.impulse_responses(position_m, rate, rng)
        length = len(sound) + responses.shape[1]
        size = fft.next_fast_len(length, real=True)
        # A calling bird moves its head and beak, so its echoes change during the call.
        change = responses * white_noise(responses.shape, rng) * amplitude(rng.uniform(-32, -10))
        sway = np.sin(np.arange(len(sound), dtype=np.float32) * (rng.uniform(10, 40) / rate) + rng.uniform(0, 7))
        spectra = fft.rfft(responses, size) * fft.rfft(sound, size)
        return fft.irfft(spectra + fft.rfft(change, size) * fft.rfft(sound * sway, size), size)[:, :length]


def room_noise(microphones: int, length: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """(microphone, sample) of unit RMS: ventilation rumble over the microphones' hiss."""
    rumble_db = rng.uniform(5, 25)
    gains_db = [rumble_db - 10, rumble_db, rumble_db / 2, 2, 0, rng.uniform(-10, 0)]
    noise = equalize(white_noise((microphones, length), rng), rate, (0, 200, 600, 1500, 4000, 12000), gains_db)
    return noise / rms(noise)
