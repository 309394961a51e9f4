import os
import socket
import subprocess
import sys
from functools import partial

import pytest
import torch
from accelerate.state import AcceleratorState

from modeling_vib2sound import ARCHITECTURES
from vib2sound import Separator
from vib2sound_data.clip_dataset import build_dataset, save_dataset
from vib2sound_data.simulator.clips import simulate_clips
from vib2sound_data.simulator.group import simulate_group

TINY = {
    "compact": {"channels": 12, "frame_channels": 16, "num_stages": 2},
    "vib2sound": {"conv_channels": 4, "conv_output_channels": 1, "lstm_size": 32, "dense_size": 32},
}


@pytest.fixture(autouse=True)
def fresh_accelerate():
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture
def launch_two_ranks():
    def launch(*arguments):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = str(free.getsockname()[1])
        options = ["--multi_gpu", "--num_processes", "2", "--main_process_port", port]
        return subprocess.run(
            [sys.executable, "-m", "accelerate.commands.launch", *options, *arguments],
            env=os.environ | {"ACCELERATE_USE_CPU": "1", "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            text=True,
            timeout=200,
        )

    return launch


@pytest.fixture(params=list(ARCHITECTURES))
def architecture(request):
    return request.param


@pytest.fixture
def tiny_config(architecture):
    return TINY[architecture]


@pytest.fixture
def tiny_model(architecture, tiny_config):
    torch.manual_seed(0)
    model_class = ARCHITECTURES[architecture]
    return model_class(model_class.config_class(**tiny_config)).eval()


@pytest.fixture(scope="session")
def separator():
    return Separator.from_pretrained(device="cpu")


@pytest.fixture(scope="session")
def group():
    return simulate_group(birds=3, duration_s=3.0, seed=901, pause_s=0.2)


@pytest.fixture(scope="session")
def clip_dataset():
    return build_dataset(partial(simulate_clips, birds=8, calls=20, seed=902), "the fixture")


@pytest.fixture(scope="session")
def clip_folder(clip_dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    save_dataset(clip_dataset, folder)
    return folder
