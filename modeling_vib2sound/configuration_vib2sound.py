"""Settings of the paper's network. The sizes are VoiceFilter's, on which the paper builds."""

from .base import SeparationConfig


class Vib2SoundConfig(SeparationConfig):
    model_type = "vib2sound"

    num_microphones: int = 5
    conv_channels: int = 64
    conv_output_channels: int = 8
    lstm_size: int = 400
    dense_size: int = 600

    @property
    def num_bins(self) -> int:
        return self.n_fft // 2 + 1
