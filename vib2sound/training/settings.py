"""A training run's options."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..arguments import Parser, count, positive, whole_number

DEFAULTS = {
    "compact": {"batch_size": 8, "learning_rate": 0.004, "max_steps": 3_000},
    "vib2sound": {"batch_size": 4, "learning_rate": 0.001, "max_steps": 200_000},  # the paper's
}
DECIDE_WEIGHTS = ("architecture", "config", "dataset", "dataset_weights", "batch_size", "learning_rate", "seed")


@dataclass(frozen=True)
class Settings:
    architecture: str
    config: dict[str, Any]
    dataset: list[str]
    dataset_weights: list[float]
    output_dir: Path
    max_steps: int
    batch_size: int
    learning_rate: float
    seed: int
    mixed_precision: str | None
    save_steps: int
    eval_steps: int
    eval_mixtures: int
    num_workers: int | None

    def identity(self) -> dict[str, Any]:
        """The settings that a resumed run must share with the one it continues."""
        settings = asdict(self) | {"dataset": [Path(source).name for source in self.dataset]}
        return {name: settings[name] for name in DECIDE_WEIGHTS}


def parse_settings(argv: Sequence[str] | None = None) -> Settings:
    parser = Parser(prog="train.py", description="Train a separator. Run the same command again to resume.")
    add = parser.add_argument

    def by_architecture(name: str) -> str:
        return "default: " + ", ".join(f"{values[name]} for {key}" for key, values in DEFAULTS.items())

    add("--architecture", choices=list(DEFAULTS), default="compact", help="default: %(default)s")
    add("--config", type=json.loads, default={}, metavar="JSON", help="""model settings, as in '{"channels": 16}'""")
    add("--dataset", nargs="+", default=["simulated"], metavar="D", help="folders, or 'simulated' (the default)")
    add("--dataset_weights", nargs="+", type=positive, metavar="W", help="how often each is drawn; default: equally")
    add("--output_dir", type=Path, help="default: runs/ARCHITECTURE")
    add("--max_steps", type=count, help=by_architecture("max_steps"))
    add("--batch_size", type=count, help="per process; " + by_architecture("batch_size"))
    add("--learning_rate", type=positive, help=by_architecture("learning_rate"))
    add("--seed", type=whole_number, default=0)
    add("--mixed_precision", choices=["no", "bf16"], help="default: bf16 on a GPU that has it")
    add("--save_steps", type=count, default=200, help="steps between checkpoints; default: %(default)s")
    add("--eval_steps", type=count, default=500, help="steps between validations; default: %(default)s")
    add("--eval_mixtures", type=count, default=256, help="mixtures in a validation; default: %(default)s")
    add("--num_workers", type=whole_number, help="processes that mix; default: 0 on a CPU, up to 8 for each GPU")
    args = parser.parse_args(argv)

    if not isinstance(args.config, dict):
        parser.error(f"--config is {args.config!r}; need a JSON object")
    if args.dataset_weights and len(args.dataset_weights) != len(args.dataset):
        parser.error(f"got {len(args.dataset_weights)} weights for {len(args.dataset)} datasets; need one for each")
    defaults: dict[str, Any] = DEFAULTS[args.architecture] | {
        "output_dir": Path("runs") / args.architecture,
        "dataset_weights": [1.0] * len(args.dataset),
    }
    return Settings(**vars(args) | {name: value for name, value in defaults.items() if getattr(args, name) is None})
