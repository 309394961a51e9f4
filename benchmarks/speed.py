"""Time the default model beside the paper's network, on simulated birds that call without pause.

    python benchmarks/speed.py

The paper's network has random weights here, which cost the same as trained ones.
"""

import time
from collections.abc import Callable
from functools import partial

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from modeling_vib2sound import SeparationModel, Vib2SoundConfig, Vib2SoundModel
from vib2sound import Separator
from vib2sound.models import quieten_transformers
from vib2sound_data.simulator.group import simulate_group

MICROPHONES = 5
CASES = [(2, 0.2), (2, 30.0), (8, 30.0)]  # birds, seconds


def multiply_accumulates(model: SeparationModel, birds: int = 2, duration_s: float = 0.2) -> float:
    """Of all convolutions and matrix products. PyTorch's counter misses LSTMs, so those are added here."""
    length = round(duration_s * model.config.sample_rate)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        frames = model(torch.randn(1, MICROPHONES, length), torch.randn(1, birds, length)).calling.shape[-1]
    lstms = [module for module in model.modules() if isinstance(module, nn.LSTM)]
    recurrent = sum(weight.numel() for lstm in lstms for weight in lstm.parameters() if weight.ndim == 2)
    return counter.get_total_flops() / 2 + recurrent * frames * birds


def fastest_s(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    quieten_transformers()
    default = Separator.from_pretrained(device="cpu")
    paper = Separator(Vib2SoundModel(Vib2SoundConfig(num_microphones=MICROPHONES)))
    for name, separator in [("default", default), ("paper", paper)]:
        model = separator.model
        print(f"{name}: {model.num_parameters():,} parameters, {multiply_accumulates(model) / 1e9:.3f} GMAC per 200 ms")

    print(f"\nTimes real time, {torch.get_num_threads()} threads, {MICROPHONES} microphones\n")
    print("| Birds | Length | Default | Paper's | Ratio |\n|---|---|---|---|---|")
    for birds, duration_s in CASES:
        recording = simulate_group(birds, duration_s, MICROPHONES, seed=1, pause_s=0.001).recording
        ours, theirs = (
            duration_s / fastest_s(partial(separator.separate, recording), 20 if duration_s < 1 else 3)
            for separator in (default, paper)
        )
        print(f"| {birds} | {duration_s:g} s | {ours:.1f} | {theirs:.1f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
