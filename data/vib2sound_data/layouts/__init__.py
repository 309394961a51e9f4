"""Training data in the layouts that it comes in. `load_clips` opens any of them."""

from functools import partial
from pathlib import Path

from datasets import DatasetDict, load_dataset

from ..clip_dataset import FEATURES, build_dataset
from ..errors import InputError
from ..simulator.clips import simulate_clips
from .annotated import annotation_files, read_annotated
from .call_folders import read_call_folders
from .v33da import read_v33da, v33da_shards

SIMULATED = "simulated"


def load_clips(source: str | Path) -> DatasetDict:
    """Open `simulated` or a folder as a clip dataset with the splits train, validation and test."""
    if source == SIMULATED:
        return build_dataset(simulate_clips, SIMULATED)
    folder = Path(source)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give a folder of training data, or '{SIMULATED}'")
    if v33da_shards(folder):
        read = read_v33da
    elif any(folder.glob("data/*.parquet")):
        dataset = load_dataset(str(folder))
        if missing := set(FEATURES) - set(next(iter(dataset.values())).features):
            raise InputError(f"{folder}: lacks the columns {', '.join(sorted(missing))}; need a clip dataset")
        return dataset
    elif annotation_files(folder):
        read = read_annotated
    elif deeper := [*folder.rglob("*.bird*.json"), *folder.rglob("*.parquet")]:  # its sensors would pass for calls
        raise InputError(f"{folder}: holds a dataset further down, in {min(deeper).parent}; give that one's own folder")
    else:
        read = read_call_folders
    return build_dataset(partial(read, folder), str(folder))
