"""The training loop, for every architecture and any number of processes."""

import os
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import datasets
import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device, set_seed
from torch.utils.data import DataLoader
from tqdm import tqdm

from modeling_vib2sound import ARCHITECTURES, SeparationModel
from modeling_vib2sound.losses import si_sdr_improvement
from vib2sound_data.errors import InputError
from vib2sound_data.layouts import load_clips
from vib2sound_data.mixing import collate
from vib2sound_data.pool import ClipPool, TooFewBirdsError

from ..models import quieten_transformers
from .checkpoints import read_checkpoint, save_checkpoint
from .recipes import RECIPES
from .settings import Settings

VALIDATION_SEED = 2**31  # the same mixtures for every run


def train(settings: Settings) -> None:
    quieten_transformers()
    torch.set_flush_denormal(True)  # a silent bird's mask underflows, and a CPU is very slow on such numbers
    fast_bf16 = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    accelerator = Accelerator(
        mixed_precision=settings.mixed_precision or ("bf16" if fast_bf16 else "no"),
        log_with="tensorboard",
        project_dir=settings.output_dir,
    )
    if not accelerator.is_main_process:
        datasets.disable_progress_bars()
    identity = settings.identity() | {"processes": accelerator.num_processes}
    state = read_checkpoint(settings.output_dir, identity)
    pool, validation_pool = _load_pools(settings, accelerator)

    set_seed(settings.seed)
    recipe = RECIPES[settings.architecture]
    network = _new_model(settings, recipe.config_from(pool))
    model, *optimizers = accelerator.prepare(network.train(), *recipe.optimizers(network))
    if state:
        network.load_state_dict(state["model"])
        for optimizer, saved in zip(optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
    done, scores = (state["step"], state["validation"]) if state else (0, {})

    per_step = settings.batch_size * accelerator.num_processes
    mixtures = recipe.mixer(pool, settings.seed, network.config).dataset(done * per_step, settings.max_steps * per_step)
    workers = _workers(settings, accelerator)
    batches = accelerator.prepare(DataLoader(mixtures, settings.batch_size, collate_fn=_tensors, num_workers=workers))
    accelerator.init_trackers("logs")
    accelerator.print(f"{pool.birds} birds, {network.num_parameters():,} parameters, from step {done}")
    bar = tqdm(batches, initial=done, total=settings.max_steps, unit="step", disable=not accelerator.is_main_process)

    for step, batch in enumerate(bar, done + 1):
        learning_rate = settings.learning_rate * recipe.schedule(step - 1, settings.max_steps)
        loss = model(**batch).loss
        accelerator.backward(loss)
        if not accelerator.clip_grad_norm_(model.parameters(), recipe.largest_gradient).isfinite():
            raise InputError(f"training diverged at step {step}; the last checkpoint is kept; lower --learning_rate")
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate
            optimizer.step()
            optimizer.zero_grad()
        if not accelerator.is_main_process:
            continue

        accelerator.log({"train/loss": loss.item(), "train/learning_rate": learning_rate}, step)
        bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
        last = step == settings.max_steps
        if validation_pool and (last or step % settings.eval_steps == 0):
            held_out = recipe.mixer(validation_pool, VALIDATION_SEED, network.config).dataset(0, settings.eval_mixtures)
            scores = _validate(network, DataLoader(held_out, settings.batch_size, collate_fn=_tensors))
            accelerator.log({f"validation/{name}": value for name, value in scores.items()}, step)
            bar.write(f"step {step}: validation loss {scores['loss']:.3f}, SI-SDR gain {scores['gain_db']:.2f} dB")
        if last or step % settings.save_steps == 0:
            save_checkpoint(settings.output_dir, network, optimizers, step, identity, scores)
    accelerator.print(f"The model is in {settings.output_dir}")
    accelerator.wait_for_everyone()  # a rank that leaves during its last gradient exchange can hang in PyTorch
    accelerator.end_training()


def _load_pools(settings: Settings, accelerator: Accelerator) -> tuple[ClipPool, ClipPool | None]:
    sets = [load_clips(source) for source in settings.dataset]

    def pool(split: str) -> ClipPool:
        weights = [weight for each, weight in zip(sets, settings.dataset_weights, strict=True) if split in each]
        return ClipPool([each[split] for each in sets if split in each], weights)

    try:
        training = pool("train")
    except TooFewBirdsError as error:
        raise InputError(f"{', '.join(settings.dataset)}: {error}") from None
    try:
        return training, pool("validation")
    except TooFewBirdsError:
        accelerator.print("No validation: that needs two birds with 12 clips or more each")
        return training, None


def _new_model(settings: Settings, from_data: dict[str, Any]) -> SeparationModel:
    model_class = ARCHITECTURES[settings.architecture]
    known = {field.name for field in fields(model_class.config_class)}
    if unknown := sorted(set(settings.config) - known):
        raise InputError(f"--config names {', '.join(unknown)}, which {settings.architecture} does not have")
    return model_class(model_class.config_class(**from_data | settings.config))


def _workers(settings: Settings, accelerator: Accelerator) -> int:
    if settings.num_workers is not None:
        return settings.num_workers
    return 0 if accelerator.device.type == "cpu" else min((os.cpu_count() or 1) // accelerator.num_processes, 8)


def _tensors(rows: Sequence[dict[str, np.ndarray]]) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(values) for name, values in collate(rows).items()}


@torch.no_grad()
def _validate(network: SeparationModel, batches: DataLoader) -> dict[str, float]:
    """The loss, and the mean SI-SDR improvement of birds whose calls overlap with another's."""
    network.eval()
    losses, gains = [], []
    for batch in batches:
        batch = send_to_device(batch, network.device)
        output, calling = network(**batch), batch["calling"]
        overlapped = (calling * (calling.sum(1, keepdim=True) > 1)).any(-1)
        losses.append(output.loss)
        gains.append(si_sdr_improvement(output.sources, batch["sources"], batch["microphones"][:, :1])[overlapped])
    network.train()
    return {"loss": torch.stack(losses).mean().item(), "gain_db": torch.cat(gains).mean().nan_to_num().item()}
