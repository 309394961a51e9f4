"""The default model: small, and one set of weights for any number of microphones and birds."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import SeparationModel, SeparationOutput
from .beamforming import FRAME_STRIDE, fit_filter
from .configuration_compact import CompactConfig
from .cues import NUM_CUES, Cues, Tracks, gather_cues, log_level
from .layers import Stage
from .losses import shape_loss, track_loss
from .scout import Scout
from .spectral import istft, power

NUM_FEEDBACK = 7
CALLING_WEIGHT = 6.0  # of the cross-entropy for who calls when, against decibels of error in the tracks
LOADING = 3e-3


class CompactModel(SeparationModel):
    """Stages that each share the sound among the birds and nobody, with an array filter between them."""

    config: CompactConfig
    config_class = CompactConfig

    def __init__(self, config: CompactConfig) -> None:
        super().__init__(config)
        self.position = nn.Parameter(torch.zeros(config.num_patches, config.channels))
        self.stages = nn.ModuleList(Stage(config, NUM_FEEDBACK if i else NUM_CUES) for i in range(config.num_stages))
        # The bins above the band hold about 1% of a call's energy, so they get one layer in and one out.
        self.top_in = nn.Linear(config.stft_bins - config.num_bins, config.frame_channels)
        self.top_head = nn.Linear(config.frame_channels, config.stft_bins - config.num_bins)
        self.scout = Scout(config)
        self.post_init()

    def might_call(self, reference: Tensor, accelerometers: Tensor, sample_rate: float, centres: Tensor) -> Tensor:
        if self.config.scout_hop(sample_rate) < self.scout.bins:  # the recording lacks the scout's highest bins
            return super().might_call(reference, accelerometers, sample_rate, centres)
        return self.scout(reference, accelerometers, sample_rate, centres).sigmoid() >= self.config.scout_threshold

    def forward(
        self,
        microphones: Tensor,
        accelerometers: Tensor,
        sources: Tensor | None = None,
        calling: Tensor | None = None,
        lengths: Tensor | None = None,  # not needed: zero padding is silence, with the sensors stuck
    ) -> SeparationOutput:
        config, device = self.config, microphones.device.type
        # Mixed precision is for the learnt layers alone: covariances need all of float32.
        mixed = torch.is_autocast_enabled(device)
        dtype = torch.get_autocast_dtype(device) if mixed else torch.float32
        with torch.autocast(device, enabled=False):
            cues = gather_cues(microphones, accelerometers, config)
            tracks, reference = cues.tracks, cues.reference[:, : config.num_bins].contiguous()
            alone = accelerometers.shape[1] == 1 and not self.training  # in training, every weight needs a gradient
            rivals = None if alone else (tracks.item[:, None] == tracks.item).fill_diagonal_(False).to(dtype)
            features, planes, filtered = self.position.to(dtype), cues.planes, None
            top = cues.reference[:, config.num_bins :]
            frames, calling_logits = self.top_in(log_level(power(top)).mT).to(dtype), []

            for stage in self.stages:
                with torch.autocast(device, dtype, enabled=mixed):
                    features, frames, (share, trust, blend), logits = stage(features, frames, planes, rivals)
                calling_logits.append(logits)
                masks = _masks(tracks, share)
                mask = tracks.from_grid(masks)
                doubt, estimate = mask * (1 - mask), mask * reference
                if filtered is not None:  # a sure mask stands, so a lone call passes untouched
                    estimate = estimate + blend.sigmoid() * (4 * doubt + 1e-6).sqrt() * (filtered - estimate)
                if stage is not self.stages[-1]:
                    filtered = _filter(cues, estimate, (3 * torch.tanh(trust / 3)).exp() / (doubt + 0.03))
                    planes = _feedback(cues, reference, masks, mask, filtered)

            top_share = self.top_head(frames.float()).mT + share[:, -(config.num_bins // 8) :].mean(1, keepdim=True)
            above = tracks.from_grid(_masks(tracks, top_share)) * top
            waveforms = istft(torch.cat([estimate, above], 1), config.n_fft, config.hop_length, microphones.shape[-1])
            waveforms = waveforms * cues.scale

            loss = None
            if sources is not None:
                truths = tracks.from_grid(sources)
                loss = track_loss(waveforms, truths, microphones[tracks.item, 0]).mean()
                shape_error = shape_loss(waveforms / cues.scale, truths / cues.scale, config.n_fft)
                loss = loss + config.shape_weight * shape_error
                if calling is not None:
                    truth = tracks.from_grid(calling)
                    centres = torch.arange(0, calling.shape[-1], config.n_fft // 2, device=calling.device)
                    scouted = self.scout(microphones[:, :1], accelerometers, config.sample_rate, centres)
                    frame_truth = _shares_of_frames(truth, config.hop_length)
                    loss = loss + CALLING_WEIGHT * _calling_loss(torch.stack(calling_logits), frame_truth)
                    loss = loss + _calling_loss(tracks.from_grid(scouted), truth[:, centres])
            live = tracks.live[..., None]
            return SeparationOutput(loss, tracks.to_grid(waveforms) * live, tracks.to_grid(logits.sigmoid()) * live)


def _masks(tracks: Tracks, share: Tensor) -> Tensor:
    """Logits (track, bin, frame) -> (batch, bird, bin, frame). The rest, with logit 0, is noise or has no sensor."""
    return functional.pad(tracks.to_grid(share, -1e4), (0, 0, 0, 0, 0, 1)).softmax(1)[:, :-1]


def _calling_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truth.expand_as(logits))


def _shares_of_frames(calling: Tensor, hop_length: int) -> Tensor:
    """(track, sample) -> (track, frame): the share of each hop in which the bird calls, which times it within a hop."""
    padding = (hop_length // 2, hop_length - hop_length // 2 + -calling.shape[-1] % hop_length)
    return functional.pad(calling, padding, "replicate").unflatten(1, (-1, hop_length)).mean(2)


def _filter(cues: Cues, estimate: Tensor, trust: Tensor) -> Tensor:
    trust = trust * (cues.array_power + 1e-3 * cues.array_power.mean(-1, keepdim=True) + 1e-7).rsqrt()
    return fit_filter(cues.channels, estimate, trust, LOADING * (trust * cues.array_power).sum(-1) + 1e-8)


def _feedback(cues: Cues, reference: Tensor, masks: Tensor, mask: Tensor, filtered: Tensor) -> list[Tensor]:
    """What the next stage gets to see: NUM_FEEDBACK planes of (track, bin, frame)."""
    tracks = cues.tracks
    others = masks.sum(1).index_select(0, tracks.item) - mask  # plain indexing adds its gradients in any order
    compared = masks[..., ::FRAME_STRIDE].transpose(1, 2).contiguous()
    elsewhere = tracks.from_grid((compared @ cues.neighbours).transpose(1, 2))
    total, kept, rest = power(reference), power(filtered), power(reference - filtered)
    in_phase = ((kept - rest) / (total + 1e-5)).clamp(-3, 3)
    return [2 * mask - 1, 2 * others - 1, 2 * elsewhere - 1, in_phase, log_level(kept), log_level(rest), cues.planes[0]]
