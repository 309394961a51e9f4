"""Scoring a network on held-out mixtures, and remembering its best weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from accelerate.utils import send_to_device

from modeling_vib2sound import SeparationModel
from modeling_vib2sound.losses import in_best_order, si_sdr_improvement

from .batches import Batch

SEED = 2**31  # the same mixtures for every run
BATCH_SIZE = 8

Scores = dict[str, float]  # step, loss and gain_db


@torch.no_grad()
def validate(network: SeparationModel, batches: Sequence[Batch], step: int) -> Scores:
    """The loss, and the mean SI-SDR improvement of birds whose calls overlap with another's."""
    network.eval()
    losses, gains = [], []
    for batch in batches:
        batch = send_to_device(batch, network.device)
        output, calling, truths = network(**batch), batch["calling"], batch["sources"]
        tracks = in_best_order(output.sources, truths) if network.config.num_voices else output.sources
        overlapped = (calling * (calling.sum(1, keepdim=True) > 1)).any(-1)
        losses.append(output.loss)
        gains.append(si_sdr_improvement(tracks, truths, batch["microphones"][:, :1])[overlapped])
    network.train()
    gain_db = torch.cat(gains).mean().nan_to_num().item()
    return {"step": step, "loss": torch.stack(losses).mean().item(), "gain_db": gain_db}


def describe(scores: Scores) -> str:
    return f"step {scores['step']}: validation loss {scores['loss']:.3f}, SI-SDR gain {scores['gain_db']:.2f} dB"


@dataclass
class History:
    """The first, the latest and the best validation, by loss. All are None until there has been one."""

    first: Scores | None = None
    latest: Scores | None = None
    best: Scores | None = None
    best_weights: dict[str, torch.Tensor] | None = None

    def add(self, scores: Scores, network: SeparationModel) -> None:
        self.first, self.latest = self.first or scores, scores
        if not self.best or scores["loss"] < self.best["loss"]:
            self.best = scores
            self.best_weights = {name: each.to("cpu", copy=True) for name, each in network.state_dict().items()}

    def scores(self) -> dict[str, Scores | None]:
        return {"first": self.first, "latest": self.latest, "best": self.best}
