"""`vib2sound simulate`: a recording with its ground truth, or a clip dataset."""

from functools import partial
from pathlib import Path

import numpy as np

from vib2sound_data.audio import write_audio
from vib2sound_data.errors import InputError
from vib2sound_data.recording import ChannelMap
from vib2sound_data.simulator.clips import simulate_clips
from vib2sound_data.simulator.group import SimulatedGroup

from .outputs import write_tracks
from .staging import staged

RECORDING = "simulated.wav"


def write_group(group: SimulatedGroup, folder: Path) -> ChannelMap:
    """Write simulated.wav, microphones first, and truth/ in the form that `separate` writes."""
    recording, rate = group.recording, group.recording.sample_rate
    with staged(folder) as scratch:
        write_audio(scratch / RECORDING, np.concatenate([recording.microphones, recording.accelerometers]), rate)
        (scratch / "truth").mkdir()
        residual = recording.microphones[0] - group.sources.sum(0)
        write_tracks(scratch / "truth", recording.birds, group.sources, residual, group.segments, rate)
    count = len(recording.microphones)
    return ChannelMap(tuple(range(count)), tuple(range(count, count + len(recording.birds))))


def write_dataset(folder: Path, birds: int, calls: int, microphones: int, seed: int) -> dict[str, int]:
    """Returns the number of clips in each split."""
    from vib2sound_data.clip_dataset import build_dataset, save_dataset  # `datasets` is slow to import

    if any(folder.glob("data/*.parquet")):
        raise InputError(f"{folder}: already holds a dataset; choose an empty folder")
    dataset = build_dataset(partial(simulate_clips, birds, calls, microphones, seed), "the simulation")
    with staged(folder) as scratch:
        save_dataset(dataset, scratch)
    return dataset.num_rows
