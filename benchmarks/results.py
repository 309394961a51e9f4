"""Train the six architectures on the same clips for the same time, and score them beside the default model.

    python benchmarks/results.py --dataset D... --test D... --minutes 60 -o runs/results

Other options, such as --dataset_weights or --recipe, go to train.py. Run it again to resume.
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import TRAIN, command

WITH_AN_ARRAY = {"vib2sound", "audio-only", "tf-gridnet", "tf-gridnet-small"}
NARROW = {"conv_channels": 16, "conv_output_channels": 2, "lstm_size": 128, "dense_size": 256}
RECIPE = ["--recipe", "muon", "--learning_rate", "0.003", "--eval_steps", "2000", "--save_steps", "2000"]
BATCH_SIZE, SMALL_BATCHES = 32, {"tf-gridnet": 8}  # that one needs over 2 GB for a mixture
SIX = ["compact", "vib2sound", "vib2sound-single", "audio-only", "audio-only-single", "tf-gridnet"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--test", nargs="*", default=["simulated"], help="the datasets whose test splits are scored")
    parser.add_argument("--minutes", required=True, help="for each architecture")
    parser.add_argument("--architectures", nargs="+", default=SIX)
    parser.add_argument("--microphones", type=int, default=5)
    parser.add_argument(
        "--narrow", action="store_true", help="shrink the paper's networks, so that a CPU gets somewhere"
    )
    parser.add_argument("--at-once", type=int, default=1, help="runs that share the machine")
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/results"))
    args, for_training = parser.parse_known_args()

    def train(name: str) -> Path:
        config = {"num_microphones": args.microphones} if name in WITH_AN_ARRAY else {}
        config |= NARROW if args.narrow and name.startswith(("vib2sound", "audio-only")) else {}
        options = ["--architecture", name, "--config", json.dumps(config), "--max_minutes", args.minutes]
        options += [*RECIPE, "--batch_size", str(SMALL_BATCHES.get(name, BATCH_SIZE)), *for_training]
        subprocess.run([sys.executable, TRAIN, *options, "--output_dir", args.output / name], check=True)
        return args.output / name

    def evaluate(dataset: str) -> Path:
        folder = args.output / f"on-{Path(dataset).name}"
        command("evaluate", "--models", *models, "default", "--dataset", dataset, "-o", folder)
        return folder / "table.md"

    with ThreadPoolExecutor(args.at_once) as pool:
        models = list(pool.map(train, args.architectures))
        tables = list(pool.map(evaluate, args.test))
    for model in models:
        run = json.loads((model / "training.json").read_text())
        print(f"{model.name}: {run['step']:,} steps of {run['settings']['batch_size']} mixtures on {run['device']}")
    for table in tables:
        print(f"\n{table}\n\n{table.read_text('utf-8')}")


if __name__ == "__main__":
    main()
