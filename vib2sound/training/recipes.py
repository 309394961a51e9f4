"""How each architecture is trained: its mixtures, optimizers and schedule."""

from typing import Any, Protocol

import torch
from torch import nn

from modeling_vib2sound import SeparationConfig
from vib2sound_data.mixing import Mixer, PairMixer
from vib2sound_data.pool import ClipPool
from vib2sound_data.scenes import SceneMixer


class Recipe(Protocol):
    largest_gradient: float

    def config_from(self, pool: ClipPool) -> dict[str, Any]:
        """The model settings that follow from the data."""

    def mixer(self, pool: ClipPool, seed: int, config: SeparationConfig) -> Mixer: ...

    def optimizers(self, model: nn.Module) -> list[torch.optim.Optimizer]: ...

    def schedule(self, step: int, max_steps: int) -> float:
        """The learning rate at a step, as a share of its peak."""


class PaperRecipe:
    """Two birds that both call, and Adam at a constant rate."""

    largest_gradient = torch.inf

    def config_from(self, pool: ClipPool) -> dict[str, Any]:
        recorded = pool.fewest_microphones()
        return {"num_microphones": recorded} if recorded else {}

    def mixer(self, pool: ClipPool, seed: int, config: SeparationConfig) -> Mixer:
        assert config.num_microphones
        return PairMixer(pool, seed, config.sample_rate, config.num_microphones)

    def optimizers(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(model.parameters())]

    def schedule(self, step: int, max_steps: int) -> float:
        return 1.0


class CompactRecipe:
    """Varied scenes, and Muon, which gets much further than AdamW in the few steps that a CPU affords."""

    largest_gradient = 5.0
    warm_up_steps = 30
    decay_share = 0.7

    def config_from(self, pool: ClipPool) -> dict[str, Any]:
        return {}

    def mixer(self, pool: ClipPool, seed: int, config: SeparationConfig) -> Mixer:
        return SceneMixer(pool, seed, config.sample_rate)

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

    def schedule(self, step: int, max_steps: int) -> float:
        return min((step + 1) / self.warm_up_steps, 1.0, (1 - step / max_steps) / self.decay_share)


RECIPES: dict[str, Recipe] = {"compact": CompactRecipe(), "vib2sound": PaperRecipe()}
