"""The network of Akahoshi et al. (2025), "Vib2Sound: Separation of Multimodal Sound Sources"."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from .base import SeparationModel, SeparationOutput
from .configuration_vib2sound import Vib2SoundConfig
from .spectral import condition_sensors, istft, level, stft

# (kernel in frames x bins, dilation in frames) of the first seven layers; the eighth is 1x1.
CONVOLUTIONS = [((1, 7), 1), ((7, 1), 1), *(((5, 5), dilation) for dilation in (1, 2, 4, 8, 16))]


class Vib2SoundModel(SeparationModel):
    """A CNN hears the array once; an LSTM joins that to each bird's accelerometer and masks the first microphone."""

    config_class = Vib2SoundConfig

    def __init__(self, config: Vib2SoundConfig) -> None:
        super().__init__(config)
        layers: list[nn.Module] = []
        channels = 2 * config.num_microphones
        widths = [config.conv_channels] * len(CONVOLUTIONS) + [config.conv_output_channels]
        for (kernel, dilation), width in zip([*CONVOLUTIONS, ((1, 1), 1)], widths, strict=True):
            convolution = nn.Conv2d(channels, width, kernel, padding="same", dilation=(dilation, 1))
            layers += [convolution, nn.BatchNorm2d(width), nn.ReLU()]
            channels = width
        self.cnn = nn.Sequential(*layers)
        self.lstm = nn.LSTM((channels + 1) * config.num_bins, config.lstm_size, batch_first=True, bidirectional=True)
        self.dense = nn.Sequential(
            nn.ReLU(),
            nn.Linear(2 * config.lstm_size, config.dense_size),
            nn.ReLU(),
            nn.Linear(config.dense_size, config.num_bins),
        )
        self.post_init()

    def forward(
        self,
        microphones: Tensor,
        accelerometers: Tensor,
        sources: Tensor | None = None,
        calling: Tensor | None = None,
        lengths: Tensor | None = None,
    ) -> SeparationOutput:
        config = self.config
        if microphones.shape[1] != config.num_microphones:
            raise ValueError(f"got {microphones.shape[1]} microphones; this model needs {config.num_microphones}")
        batch, birds, length = accelerometers.shape
        if lengths is None:
            lengths = torch.full((batch,), length, device=microphones.device)
        frames = lengths // config.hop_length + 1

        # The paper states no gain rule. Both kinds of input are brought to unit RMS over their real samples.
        padding_gain = (length / lengths).sqrt()[:, None, None]
        scale = level(microphones[:, :1]) * padding_gain
        mixture = self._spectra(microphones / scale)
        sensors = condition_sensors(accelerometers, config.sample_rate, config.sensor_cutoff_hz) / padding_gain
        planes = torch.cat([_decibel_scale(mixture), mixture.angle() / torch.pi], 1).mT
        heard = self.cnn(planes.contiguous(memory_format=torch.channels_last)).transpose(1, 2).flatten(2)
        felt = self._spectra(sensors).abs().mT  # linear: in decibels a call barely stands out from the noise
        joined = torch.cat([heard[:, None].expand(-1, birds, -1, -1), felt], -1).flatten(0, 1)
        logits = self.dense(self._recur(joined, frames.repeat_interleave(birds)))
        masks = logits.float().sigmoid().unflatten(0, (batch, birds)).mT

        reference = mixture[:, :1]
        magnitude, loss = reference.abs(), None
        if sources is not None:
            errors = (masks * magnitude - self._spectra(sources / scale).abs()).square().mean(2)
            real = torch.arange(errors.shape[-1], device=errors.device) < frames[:, None]
            loss = errors.sum(1)[real].mean()  # each bird's mean squared error, summed over the birds
        return SeparationOutput(
            loss=loss,
            sources=istft(masks * reference, config.n_fft, config.hop_length, length) * (scale * config.n_fft**0.5),
            # The paper detects no calls; the share of the sound that a bird's mask keeps stands in.
            calling=(masks * magnitude).sum(2) / magnitude.sum(2).clamp(min=1e-6),
        )

    def _spectra(self, waveforms: Tensor) -> Tensor:
        return stft(waveforms, self.config.n_fft, self.config.hop_length) / self.config.n_fft**0.5

    def _recur(self, sequences: Tensor, frames: Tensor) -> Tensor:
        total = sequences.shape[1]
        if (frames == total).all():
            return self.lstm(sequences)[0]
        # Padding would reach the real frames through the backward direction.
        packed = pack_padded_sequence(sequences, frames.cpu(), batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=total)[0]


def _decibel_scale(spectra: Tensor) -> Tensor:
    """VoiceFilter's input scale: -80..20 dB mapped to 0..1."""
    return ((20 * spectra.abs().clamp(min=1e-4).log10() + 80) / 100).clamp(max=1)
