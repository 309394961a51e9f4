"""Settings of TF-GridNet. The sizes are ESPnet's defaults; the letters are those of Wang et al. (2023)."""

from .base import SeparationConfig


class GridNetConfig(SeparationConfig):
    model_type = "vib2sound-tf-gridnet"

    num_microphones: int = 5
    num_voices: int = 2
    channels: int = 48  # D
    lstm_size: int = 192  # H
    neighbours: int = 4  # I: the bins or frames that enter one step of an LSTM
    stride: int = 1  # J
    num_heads: int = 4  # L
    query_size: int = 512  # about this many values for each frame and head
    first_blocks: int = 4  # B of the network before the filter
    second_blocks: int = 3  # B of the one after it
    filter_reach: int = 1  # the frames on either side that the Wiener filter uses; a call has too few for more
