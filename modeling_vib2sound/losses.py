"""Measures of a track against the truth. Waveforms are (..., sample)."""

import torch
from torch import Tensor


def energy(waveforms: Tensor) -> Tensor:
    return waveforms.square().sum(-1)


def si_sdr(estimates: Tensor, truths: Tensor) -> Tensor:
    """Scale-invariant signal-to-distortion ratio in dB (Le Roux et al. 2019), limited to +-60."""
    targets = truths * ((estimates * truths).sum(-1) / (energy(truths) + 1e-20))[..., None]
    return 10 * torch.log10((energy(targets) / (energy(estimates - targets) + 1e-20)).clamp(1e-6, 1e6))


def si_sdr_improvement(estimates: Tensor, truths: Tensor, mixture: Tensor) -> Tensor:
    return si_sdr(estimates, truths) - si_sdr(mixture, truths)


def track_loss(estimates: Tensor, truths: Tensor, mixture: Tensor) -> Tensor:
    """The error in dB: against the call for a bird that calls, and against the mixture for a silent one.

    The floors stop tracks that are already clean from drawing the gradient away from the overlaps.
    """
    error, own, total = energy(estimates - truths), energy(truths), energy(mixture) + 1e-20
    calling = 10 * torch.log10(error / (own + 1e-3 * total) + 1e-2)
    return torch.where(own > 1e-4 * total, calling, 1.5 * torch.log10(error / total + 1e-4))
