"""`vib2sound simulate`: a recording with its ground truth, or a clip dataset."""

from functools import partial
from pathlib import Path

import numpy as np

from vib2sound_data.audio import write_audio
from vib2sound_data.errors import InputError
from vib2sound_data.recording import Recording
from vib2sound_data.segments import Segment, write_segments
from vib2sound_data.simulator.clips import simulate_clips
from vib2sound_data.simulator.group import SimulatedGroup

from .outputs import SEGMENTS, track_writer
from .staging import staged

RECORDING = "simulated.wav"


def write_results(folder: Path, recording: Recording, sources: np.ndarray, segments: list[Segment]) -> None:
    """Write tracks that are in memory, and their table, as `separate` would."""
    folder.mkdir()
    with track_writer(folder, recording) as write:
        write(sources, recording.microphones[0] - sources.sum(0))
    write_segments(folder / SEGMENTS, segments)


def write_group(group: SimulatedGroup, folder: Path) -> None:
    """Write simulated.wav, microphones first, and truth/."""
    recording = group.recording
    with staged(folder) as scratch:
        write_audio(scratch / RECORDING, np.concatenate(recording.read(0, recording.length)), recording.sample_rate)
        write_results(scratch / "truth", recording, group.sources, group.segments)


def write_dataset(folder: Path, birds: int, calls: int, microphones: int, seed: int) -> dict[str, int]:
    """Returns the number of clips in each split."""
    from vib2sound_data.clip_dataset import build_dataset, save_dataset  # `datasets` is slow to import

    if any(folder.glob("data/*.parquet")):
        raise InputError(f"{folder}: already holds a dataset; choose an empty folder")
    dataset = build_dataset(partial(simulate_clips, birds, calls, microphones, seed), "the simulation")
    with staged(folder) as scratch:
        save_dataset(dataset, scratch)
    return dataset.num_rows
