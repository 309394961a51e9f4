"""Time the default model beside the paper's network, through Python and the command line.

    python benchmarks/speed.py                                # simulated birds that call without pause
    python benchmarks/speed.py FILE... --accelerometers 1,2   # your own recordings

The paper's network has random weights here, which cost the same as trained ones.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch

from common import command, load, write_simulation
from modeling_vib2sound import Vib2SoundConfig, Vib2SoundModel
from vib2sound import Separator
from vib2sound.evaluation.cost import MICROPHONES, multiply_accumulates
from vib2sound.models import PACKAGED_MODEL, quieten_transformers

PATIENCE_S = 4  # a measurement is repeated until it has taken this long


def fastest_s(work: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < PATIENCE_S:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def time_model(model: Path, paths: list[Path], accelerometers: str) -> tuple[float, float]:
    """Seconds through Python, with the model and the samples in memory, and through the whole command."""
    separator, recordings = Separator.from_pretrained(model), [load(path, accelerometers) for path in paths]

    def run_command() -> None:
        with tempfile.TemporaryDirectory() as output:
            command("separate", *paths, "--accelerometers", accelerometers, "--model", model, "-o", output)

    return fastest_s(lambda: [separator.separate(each) for each in recordings]), fastest_s(run_command)


def compare(label: str, paths: list[Path], accelerometers: str, scratch: Path) -> None:
    microphones = load(paths[0], accelerometers).num_microphones
    Vib2SoundModel(Vib2SoundConfig(num_microphones=microphones)).save_pretrained(scratch / "paper")
    ours, theirs = (time_model(model, paths, accelerometers) for model in (PACKAGED_MODEL, scratch / "paper"))
    cells = [f"{own:.3g} | {other:.3g} | {other / own:.1f}" for own, other in zip(ours, theirs, strict=True)]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--accelerometers", default="")
    parser.add_argument("--seconds", nargs="+", type=float, default=[0.2, 60, 420])
    parser.add_argument("--birds", nargs="+", type=int, default=[2, 8])
    args = parser.parse_args()

    quieten_transformers()
    paper = Vib2SoundModel(Vib2SoundConfig(num_microphones=MICROPHONES)).eval()
    for name, model in [("default", Separator.from_pretrained(device="cpu").model), ("paper's", paper)]:
        print(f"{name}: {model.num_parameters():,} parameters, {multiply_accumulates(model) / 1e9:.3f} GMAC per 200 ms")
    print(f"--help: {fastest_s(lambda: command('--help')):.2f} s; {torch.get_num_threads()} threads\n")
    print("| Input | Python: default (s) | paper's (s) | ratio | Command: default (s) | paper's (s) | ratio |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if args.files:
            compare(f"{len(args.files)} files", args.files, args.accelerometers, scratch)
            return
        for birds in args.birds:
            for duration_s in args.seconds:
                sensors = write_simulation(scratch / "group.wav", birds, MICROPHONES, duration_s, pause_s=0.001)
                compare(f"{birds} birds, {duration_s:g} s", [scratch / "group.wav"], sensors, scratch)


if __name__ == "__main__":
    main()
