"""The arithmetic that a network needs."""

import copy

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from modeling_vib2sound import SeparationModel

MICROPHONES, BIRDS, DURATION_S = 5, 2, 0.2  # the input of the paper's table


def multiply_accumulates(model: SeparationModel) -> float:
    """In convolutions, matrix products and LSTMs. A network that is built for another array is counted for that one."""
    model, config = copy.deepcopy(model).cpu().eval(), model.config
    counter, unseen_flops = FlopCounterMode(display=False), 0

    # PyTorch's counter sees into an LSTM on some processors only, so whatever it counts there is replaced.
    def enter(lstm: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        nonlocal unseen_flops
        weights = sum(weight.numel() for weight in lstm.parameters() if weight.ndim == 2)
        unseen_flops += 2 * weights * inputs[0].shape[:-1].numel() + counter.get_total_flops()

    def leave(*_: object) -> None:
        nonlocal unseen_flops
        unseen_flops -= counter.get_total_flops()

    for module in model.modules():
        if isinstance(module, nn.LSTM):
            module.register_forward_pre_hook(enter)
            module.register_forward_hook(leave)
    length = round(DURATION_S * config.sample_rate)
    with torch.no_grad(), counter:
        model(torch.randn(1, config.num_microphones or MICROPHONES, length), torch.randn(1, BIRDS, length))
    return (counter.get_total_flops() + unseen_flops) / 2
