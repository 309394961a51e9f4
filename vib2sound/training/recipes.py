"""How each kind of network is trained: its mixtures, optimizers and schedule."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import nn

from modeling_vib2sound import CompactConfig, GridNetConfig, SeparationConfig
from vib2sound_data.mixing import Mixer, PairMixer
from vib2sound_data.pool import ClipPool
from vib2sound_data.scenes import SceneMixer


class Recipe(Protocol):
    @property
    def largest_gradient(self) -> float: ...

    def mixer(self, pool: ClipPool, seed: int, config: SeparationConfig, batch_size: int) -> Mixer: ...

    def optimizers(self, model: nn.Module) -> list[torch.optim.Optimizer]: ...

    def schedule(self, step: int, progress: float) -> float:
        """The learning rate as a share of its peak, when `step` steps and `progress` of the budget are done."""


@dataclass(frozen=True)
class PaperRecipe:
    """Two birds that both call, and Adam at a constant rate."""

    largest_gradient: float = torch.inf

    def mixer(self, pool: ClipPool, seed: int, config: SeparationConfig, batch_size: int) -> Mixer:
        return PairMixer(pool, seed, config.sample_rate, config.num_microphones or 1)

    def optimizers(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(model.parameters(), fused=True)]

    def schedule(self, step: int, progress: float) -> float:
        return 1.0


@dataclass(frozen=True)
class CompactRecipe:
    """Varied scenes, and Muon, which gets much further than AdamW in the few steps that a CPU affords."""

    variety: float
    largest_gradient = 5.0
    warm_up_steps = 30
    decay_share = 0.7

    def mixer(self, pool: ClipPool, seed: int, config: SeparationConfig, batch_size: int) -> Mixer:
        assert isinstance(config, CompactConfig)
        pitch_ratio = config.band_hz / CompactConfig.band_hz
        return SceneMixer(pool, seed, config.sample_rate, config.window_s, pitch_ratio, self.variety, batch_size)

    def optimizers(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        matrices: list[nn.Parameter] = []
        others: list[nn.Parameter] = []
        for name, parameter in model.named_parameters():
            hidden = parameter.ndim == 2 and min(parameter.shape) > 8 and "head" not in name and "weight" in name
            (matrices if hidden else others).append(parameter)
        return [
            torch.optim.Muon(matrices, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
        ]

    def schedule(self, step: int, progress: float) -> float:
        return min((step + 1) / self.warm_up_steps, 1.0, (1 - progress) / self.decay_share)


def recipe_for(config: SeparationConfig, variety: float) -> Recipe:
    if isinstance(config, CompactConfig):
        return CompactRecipe(variety)
    return PaperRecipe(largest_gradient=1.0) if isinstance(config, GridNetConfig) else PaperRecipe()
