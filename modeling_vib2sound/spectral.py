"""Spectrograms and sensor conditioning. Every function accepts any leading axes."""

import torch
from torch import Tensor

EDGE_S = 0.015  # a high-pass at 200 Hz has rung out after this long


def stft(waveforms: Tensor, n_fft: int, hop_length: int) -> Tensor:
    """(..., sample) -> complex (..., bin, frame), with frame i centred on sample i * hop_length."""
    window = torch.hann_window(n_fft, device=waveforms.device)
    flat = waveforms.reshape(-1, waveforms.shape[-1])
    spectra = torch.stft(flat, n_fft, hop_length, window=window, pad_mode="constant", return_complex=True)
    return spectra.reshape(*waveforms.shape[:-1], *spectra.shape[1:])


def istft(spectra: Tensor, n_fft: int, hop_length: int, length: int) -> Tensor:
    window = torch.hann_window(n_fft, device=spectra.device)
    waveforms = torch.istft(spectra.reshape(-1, *spectra.shape[-2:]), n_fft, hop_length, window=window, length=length)
    return waveforms.reshape(*spectra.shape[:-2], length)


def power(spectra: Tensor) -> Tensor:
    """Squared magnitude; faster than `abs`, and smooth at zero."""
    return torch.addcmul(spectra.real * spectra.real, spectra.imag, spectra.imag)


def level(waveforms: Tensor) -> Tensor:
    """(..., 1): the RMS, floored so that it can divide."""
    return waveforms.square().mean(-1, keepdim=True).sqrt().clamp(min=1e-15)


def analytic_band(waveforms: Tensor, sample_rate: float, low_hz: float, high_hz: float = torch.inf) -> Tensor:
    """The analytic signal of a band: its real part is the waveform through a zero-phase Butterworth filter.

    Offset and drift may be thousands of times the signal. Taking out the line between the two ends and mirroring
    through them continues both value and slope, so the ends do not ring. A constant comes out as exact zeros.
    """
    length = waveforms.shape[-1]
    ramp = torch.linspace(0, 1, length, device=waveforms.device)
    centred = waveforms - waveforms[..., :1]
    centred = centred - ramp * centred[..., -1:]
    edge = min(round(EDGE_S * sample_rate), length - 1)
    before, after = centred[..., 1 : edge + 1], centred[..., length - 1 - edge : length - 1]
    padded = torch.cat([-before.flip(-1), centred, -after.flip(-1)], -1)
    size = -(-padded.shape[-1] // 1024) * 1024
    hz = torch.fft.rfftfreq(size, 1 / sample_rate, device=waveforms.device)
    gains = 2 / (1 + (low_hz / hz) ** 8) / (1 + (hz / high_hz) ** 6)
    return torch.fft.ifft(torch.fft.rfft(padded, size) * gains, size)[..., edge : edge + length]


def condition_sensors(accelerometers: Tensor, sample_rate: float, cutoff_hz: float) -> Tensor:
    """Raw accelerometers of any scale and offset -> high-passed, with unit RMS. A stuck sensor gives zeros."""
    filtered = analytic_band(accelerometers, sample_rate, cutoff_hz).real
    return filtered / level(filtered)
