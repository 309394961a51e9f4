"""A run's folder: always loadable with `from_pretrained`, and always resumable."""

import json
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from modeling_vib2sound import SeparationModel
from vib2sound_data.errors import InputError

from ..staging import leftovers, staged

STATE = "training_state.pt"  # holds the weights too, so that one rename moves a run from step to step
FORMAT = 1


def save_checkpoint(
    folder: Path,
    model: SeparationModel,
    optimizers: Sequence[torch.optim.Optimizer],
    step: int,
    identity: dict[str, Any],
    validation: dict[str, float],
) -> None:
    summary = {"format": FORMAT, "step": step, "settings": identity, "validation": validation}
    state = summary | {"model": model.state_dict(), "optimizers": [each.state_dict() for each in optimizers]}
    with staged(folder) as scratch:
        model.save_pretrained(scratch)
        torch.save(state, scratch / STATE)
        (scratch / "training.json").write_text(json.dumps(summary, indent=2) + "\n")


def read_checkpoint(folder: Path, identity: dict[str, Any]) -> dict[str, Any] | None:
    """The state to resume from, if any. Refuses a folder that holds another run or another model."""
    path = folder / STATE
    if not path.exists():
        if (folder / "model.safetensors").exists() and not leftovers(folder):
            raise InputError(f"{folder}: holds a model but no {STATE} to resume from; choose another --output_dir")
        return None
    try:
        state = torch.load(path, map_location="cpu")
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise InputError(f"{path}: is damaged; restore it, or choose another --output_dir") from error
    for name, value in identity.items():
        if state["settings"][name] != value:
            raise InputError(
                f"{folder}: holds a run with {name} {state['settings'][name]}, not {value}; "
                "repeat its settings to resume, or choose another --output_dir"
            )
    return state
