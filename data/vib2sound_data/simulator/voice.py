"""Zebra-finch-like calls and song: harmonic stacks shaped by a vocal tract that each bird keeps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..signals import equalize, rms, smooth, wander, white_noise

TRACT_HZ = (0, 300, 600, 1200, 2000, 2800, 3600, 4400, 5400, 6500, 8000, 10000, 12200)
TRACT_DB = np.array([-50, -30, -13, -6, -5, -1, 1, 0, -4, -9, -17, -28, -38])


@dataclass(frozen=True)
class Utterance:
    sound: np.ndarray  # (sample,): at the beak
    vibration: np.ndarray  # (sample,): at the syrinx, before the body filters it


@dataclass(frozen=True)
class Syllable:
    duration_s: float
    pitch_hz: np.ndarray  # a contour, spread evenly over the duration
    roughness: np.ndarray  # a contour from 0 (a clean stack) to 1 (noisy)
    loudness_db: np.ndarray  # a contour
    tract_db: np.ndarray  # at TRACT_HZ

    @classmethod
    def draw(cls, kind: str, pitch_hz: float, tract_db: np.ndarray, rng: np.random.Generator) -> Self:
        time = np.linspace(0, 1, 12)
        arch = 1 - (2 * time - 1) ** 2
        roughness = np.full(12, rng.uniform(0, 0.15))
        if kind == "stack":
            duration_s, level_db = rng.uniform(0.06, 0.15), -4
            contour = 1 + rng.uniform(0, 0.08) * arch + rng.normal(0, 0.04) * time
        elif kind == "tet":
            duration_s, level_db = rng.uniform(0.03, 0.1), -10
            contour = 0.9 + rng.uniform(0.05, 0.35) * arch + rng.normal(0, 0.12) * time
            roughness += rng.uniform(0, 0.3)
        elif kind == "distance":  # a raised, often rough start that falls to a stack
            duration_s, level_db = rng.uniform(0.11, 0.3), 6
            start = 1 / (1 + np.exp((time - rng.uniform(0.15, 0.5)) * 20))
            contour = 1 + rng.uniform(0, 0.9) * start + 0.06 * arch
            roughness += rng.uniform(0, 0.8) * start
        elif kind == "sweep":
            duration_s, level_db = rng.uniform(0.03, 0.12), -2
            contour = 0.85 + rng.uniform(0.4, 1.6) * (1 - time) ** 2
        elif kind == "harsh":
            duration_s, level_db = rng.uniform(0.06, 0.22), 0
            contour = rng.uniform(1, 1.9) * np.exp(0.12 * wander(12, 5, rng))
            roughness += rng.uniform(0.3, 0.85)
        else:  # a whistled high note
            duration_s, level_db = rng.uniform(0.03, 0.09), -2
            contour = rng.uniform(3, 8) * (1 + rng.normal(0, 0.08) * time)
        loudness_db = level_db + 2.5 * wander(12, 3, rng) + rng.uniform(0, 12) * (arch - 1)
        return cls(duration_s, pitch_hz * contour, roughness, loudness_db, tract_db + rng.normal(0, 3, len(TRACT_HZ)))

    def varied(self, rng: np.random.Generator) -> Self:
        """Another rendition: no bird repeats itself exactly."""
        return replace(
            self,
            duration_s=self.duration_s * rng.lognormal(0, 0.08),
            pitch_hz=self.pitch_hz * rng.lognormal(0, 0.03) * np.exp(0.012 * wander(12, 3, rng)),
            loudness_db=self.loudness_db + rng.normal(0, 2),
            tract_db=self.tract_db + rng.normal(0, 1.5, len(TRACT_HZ)),
        )

    def utter(self, rate: float, rng: np.random.Generator) -> Utterance:
        length = round(self.duration_s * rate)
        time = np.linspace(0, 1, length, dtype=np.float32)

        def along(contour: np.ndarray) -> np.ndarray:
            return smooth(np.interp(time, np.linspace(0, 1, len(contour)), contour), rate, 0.008).astype(np.float32)

        roughness = along(self.roughness)
        flutter = wander(length, round(self.duration_s * rng.uniform(120, 500)), rng)
        pitch_hz = along(self.pitch_hz) * np.exp((0.002 + 0.13 * roughness**1.5) * flutter)
        phase = (2 * np.pi * (np.cumsum(pitch_hz, dtype=np.float64) / rate % 1)).astype(np.float32)
        orders = np.arange(1, max(int(rate / 2 / pitch_hz.min()), 1) + 1, dtype=np.float32)[:, None]
        harmonics = np.cos(orders * phase + rng.uniform(0, 2 * np.pi, orders.shape).astype(np.float32))
        harmonics *= orders * pitch_hz < rate / 2

        edge_s = np.minimum(time, 1 - time) * self.duration_s
        loudness = 10 ** (along(self.loudness_db) / 20) * np.minimum(edge_s / 0.008, 1)
        loudness *= np.exp(0.5 * roughness * wander(length, round(self.duration_s * 400), rng))
        # Each harmonic swells and fades a little on its own, as the tract moves.
        ripple = np.exp(0.3 * white_noise(orders.shape, rng) + 0.9 * white_noise(orders.shape, rng) * (time - 0.5))
        breath = white_noise(length, rng) * (0.1 + 2 * roughness**2)
        sound = equalize((harmonics * ripple).sum(0) + breath, rate, TRACT_HZ, self.tract_db)
        vibration = (harmonics / orders ** rng.uniform(0, 1)).sum(0) + 0.5 * breath
        return Utterance(sound / rms(sound) * loudness, vibration / rms(vibration) * np.sqrt(loudness))


@dataclass(frozen=True)
class Voice:
    """One bird's repertoire."""

    calls: tuple[Syllable, ...]
    motif: tuple[Syllable, ...]  # its song; empty in a bird that does not sing

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        pitch_hz = rng.uniform(450, 780)
        tract_db = TRACT_DB + rng.normal(0, 4, len(TRACT_HZ))
        kinds = ["stack", "tet", "distance", "sweep", "harsh", "whistle"]
        calls = ["stack", "tet", "distance", str(rng.choice(["stack", "tet", "harsh"]))]
        motif = rng.choice(kinds, rng.integers(3, 7)).tolist() if rng.random() < 0.5 else []

        def syllables(names: list[str]) -> tuple[Syllable, ...]:
            return tuple(Syllable.draw(name, pitch_hz * rng.lognormal(0, 0.1), tract_db, rng) for name in names)

        return cls(syllables(calls), syllables(motif))

    def utter(self, rate: float, rng: np.random.Generator, song_share: float = 0.15) -> Utterance:
        """A call or, now and then, the song."""
        if not self.motif or rng.random() >= song_share:
            return self.calls[rng.integers(len(self.calls))].varied(rng).utter(rate, rng)
        sounds, vibrations = [], []
        for syllable in self.motif:
            utterance = syllable.varied(rng).utter(rate, rng)
            pause = np.zeros(round(rng.uniform(0.012, 0.05) * rate), np.float32)
            sounds += [utterance.sound, pause]
            vibrations += [utterance.vibration, pause]
        return Utterance(np.concatenate(sounds[:-1]), np.concatenate(vibrations[:-1]))
