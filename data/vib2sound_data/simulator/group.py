"""A continuous recording of a simulated group, with its ground truth."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..recording import MOST_CHANNELS, Recording
from ..segments import Segment, overlaps
from ..signals import BIRDPARK_RATE, amplitude, find_calls
from . import sensor
from .arena import Arena, room_noise
from .clips import SOUND_LEVEL, felt_call
from .voice import Voice

LONGEST_S = 3600
MOVEMENTS_PER_S = 0.1  # for each bird
FADES_PER_S = 0.1


@dataclass(frozen=True)
class Rig:
    """How a set-up differs from zebra finches in BirdPark, as ratios."""

    voices: float = 1.0  # higher in pitch and timbre, and shorter
    arena: float = 1.0  # wider
    sensor_band: float = 1.0  # higher


BIRDPARK = Rig()


@dataclass(frozen=True)
class SimulatedGroup:
    recording: Recording
    sources: np.ndarray  # (bird, sample): each bird alone at the first microphone
    segments: list[Segment]


def simulate_group(
    birds: int = 3,
    duration_s: float = 10.0,
    microphones: int = 5,
    seed: int = 0,
    pause_s: float = 0.5,
    rate: float = BIRDPARK_RATE,
    rig: Rig = BIRDPARK,
) -> SimulatedGroup:
    """Birds that call, sing, answer one another and move about. `pause_s` is the mean time between exchanges."""
    if not (0.05 <= duration_s <= LONGEST_S and 1 <= birds <= MOST_CHANNELS and 1 <= microphones <= MOST_CHANNELS):
        raise InputError(
            f"asked for {duration_s:g} s, {birds} birds and {microphones} microphones; "
            f"the simulator makes 0.05 to {LONGEST_S} s with 1 to {MOST_CHANNELS} of each"
        )
    rng, length = np.random.default_rng(seed), round(duration_s * rate)
    arena, voices = Arena.draw(microphones, rng, rig.arena), [Voice.draw(rng) for _ in range(birds)]
    perches = [arena.perch(rng) for _ in voices]
    heard = room_noise(microphones, length, rate, rng) * amplitude(-38)
    felt = np.stack([sensor.radio_noise(length, rate, rng) for _ in voices])
    sources = np.zeros((birds, length), np.float32)
    calls_s = [[np.empty((0, 2))] for _ in voices]
    crosstalk = 10 ** (rng.uniform(-50, -28, (birds, birds)) / 20)
    np.fill_diagonal(crosstalk, 1)

    free_from = np.zeros(birds, int)
    moment = round(min(0.1, duration_s / 10) * rate)
    while moment < length:
        for bird in rng.permutation(birds)[: rng.choice([1, 2, 3], p=[0.3, 0.5, 0.2])]:
            onset = moment + round(rng.uniform(0, 0.06) * rate)
            if not free_from[bird] <= onset < length:
                continue
            utterance = voices[bird].utter(rate / rig.voices, rng)
            image = arena.record(utterance.sound, perches[bird], rate, rng)
            _add(heard, image, onset)
            _add(sources[bird], image[0], onset)
            vibration = felt_call(utterance.vibration, rate / rig.sensor_band, rng)
            _add(felt, crosstalk[bird][:, None] * vibration, onset)
            calls_s[bird].append(find_calls(utterance.sound[: length - onset], rate) + onset / rate)
            free_from[bird] = onset + image.shape[1]
            if rng.random() < 0.3:
                perches[bird] = arena.perch(rng)
        moment += round((0.06 + rng.exponential(pause_s)) * rate)

    for bird in range(birds):
        for onset in rng.integers(length, size=rng.poisson(MOVEMENTS_PER_S * duration_s)):
            sound, jolts = sensor.movement(rate, rng)
            _add(heard, arena.record(sound, arena.perch(rng), rate, rng) * amplitude(rng.uniform(-28, -12)), onset)
            _add(felt[bird], jolts, onset)
        for onset in rng.integers(length, size=rng.poisson(FADES_PER_S * duration_s)):
            _add(felt[bird], sensor.fade(rate, rng), onset)

    raw = [sensor.to_raw(channel, rate, rng) for channel in felt]
    recording = Recording.from_arrays(SOUND_LEVEL * heard, raw, rate)
    spans_s = [np.concatenate(own) for own in calls_s]
    segments = [
        Segment(recording.birds[bird], float(onset_s), float(offset_s), bird, overlap=bool(overlap))
        for bird, flags in enumerate(overlaps(spans_s))
        for (onset_s, offset_s), overlap in zip(spans_s[bird], flags, strict=True)
    ]
    return SimulatedGroup(recording, SOUND_LEVEL * sources, sorted(segments, key=lambda segment: segment.onset_s))


def _add(channels: np.ndarray, event: np.ndarray, onset: int) -> None:
    stretch = channels[..., onset : onset + event.shape[-1]]
    stretch += event[..., : stretch.shape[-1]]
