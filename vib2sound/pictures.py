"""Spectrograms before and after separation."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modeling_vib2sound import SeparationConfig
from modeling_vib2sound.spectral import condition_sensors, power, stft
from vib2sound_data.recording import Recording

from .separator import Separation

WINDOW_S = 0.016
RANGE_DB = 60
TOP_KHZ = 10


def draw_separation(recording: Recording, result: Separation, path: Path, title: str) -> None:
    """Left, what was recorded; right, what came out. All sound shares one colour scale."""
    rate, birds = recording.sample_rate, recording.birds
    n_fft = round(WINDOW_S * rate)

    def decibels(waveforms: np.ndarray | torch.Tensor) -> np.ndarray:
        return 10 * np.log10(power(stft(torch.as_tensor(waveforms), n_fft, n_fft // 4)).numpy() + 1e-20)

    def show(axes: Axes, picture: np.ndarray, top_db: float, label: str) -> None:
        extent = (0, recording.length / rate, 0, rate / 2000)
        axes.imshow(picture, "magma", origin="lower", aspect="auto", extent=extent, vmin=top_db - RANGE_DB, vmax=top_db)
        axes.set_title(label, loc="left", fontsize=10, parse_math=False)
        axes.set_ylim(0, min(TOP_KHZ, rate / 2000))

    figure = Figure(figsize=(13, 1.7 * (len(birds) + 1) + 0.6), layout="constrained")
    rows = figure.subplots(len(birds) + 1, 2, sharex=True, sharey=True)
    mixture = decibels(recording.microphones[0])
    show(rows[0, 0], mixture, mixture.max(), "Before: microphone")
    show(rows[0, 1], decibels(result.residual), mixture.max(), "After: residual")
    sensors = decibels(
        condition_sensors(torch.from_numpy(recording.accelerometers), rate, SeparationConfig.sensor_cutoff_hz)
    )
    for row, (left, right) in enumerate(rows[1:]):
        show(left, sensors[row], np.median(sensors[row]) + 0.8 * RANGE_DB, f"Before: accelerometer of {birds[row]}")
        show(right, decibels(result.sources[row]), mixture.max(), f"After: {birds[row]}")
        calls = [(each.onset_s, each.offset_s - each.onset_s) for each in result.segments if each.sensor == row]
        right.broken_barh(calls, (0.95, 0.05), color="cyan", transform=right.get_xaxis_transform())
    figure.suptitle(title, parse_math=False)
    figure.supxlabel("Time (s); cyan bars mark the calls found", fontsize=10)
    figure.supylabel("Frequency (kHz)", fontsize=10)
    figure.savefig(path, dpi=100)
