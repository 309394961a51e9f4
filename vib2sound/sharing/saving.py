"""A model's folder, as transformers opens it."""

import shutil
from pathlib import Path

import torch

from modeling_vib2sound import SeparationModel, Vib2SoundFeatureExtractor

SUMMARY = "training.json"
PIPELINE = Path(__file__).with_name("pipeline_vib2sound.py")
PIPELINES = {"vib2sound": {"impl": f"{PIPELINE.stem}.Vib2SoundPipeline", "pt": ["AutoModel"]}}


def save_model(model: SeparationModel, folder: Path, weights: dict[str, torch.Tensor] | None = None) -> None:
    """The weights, and the code for `AutoModel`, `AutoFeatureExtractor` and `pipeline`."""
    model.config.custom_pipelines = PIPELINES
    model.save_pretrained(folder, state_dict=dict(weights or model.state_dict()))
    Vib2SoundFeatureExtractor(model.config.sample_rate).save_pretrained(folder)
    shutil.copyfile(PIPELINE, folder / PIPELINE.name)
