"""Tensors in, tensors out. Flat, and built on torch and transformers alone, because it travels with each checkpoint."""

from transformers import AutoConfig, AutoModel

from .base import SeparationConfig, SeparationModel, SeparationOutput
from .configuration_compact import CompactConfig
from .configuration_vib2sound import Vib2SoundConfig
from .modeling_compact import CompactModel
from .modeling_vib2sound import Vib2SoundModel

__all__ = [
    "ARCHITECTURES",
    "CompactConfig",
    "CompactModel",
    "SeparationConfig",
    "SeparationModel",
    "SeparationOutput",
    "Vib2SoundConfig",
    "Vib2SoundModel",
]

ARCHITECTURES: dict[str, type[SeparationModel]] = {"compact": CompactModel, "vib2sound": Vib2SoundModel}

for _model in ARCHITECTURES.values():
    AutoConfig.register(_model.config_class.model_type, _model.config_class)
    AutoModel.register(_model.config_class, _model)
    # From here on `save_pretrained` copies the code beside the weights, for `trust_remote_code`.
    _model.config_class.register_for_auto_class()
    _model.register_for_auto_class("AutoModel")
