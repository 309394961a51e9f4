"""Clips as a `datasets` dataset: rows, the paper's split, and folders that `load_dataset` opens."""

import atexit
import io
import shutil
import tempfile
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from datasets import Audio, Dataset, DatasetDict, Features, List, Value
from datasets.exceptions import DatasetGenerationError

from .audio import write_audio
from .clips import Clip
from .errors import InputError

# Undecoded WAV keeps every channel and raw sensor values, and needs no FFmpeg.
FEATURES = Features(
    {
        "microphones": Audio(decode=False),
        "accelerometer": Audio(decode=False),
        "idle_accelerometers": Audio(decode=False),
        "onsets_s": List(Value("float64")),
        "offsets_s": List(Value("float64")),
        "bird": Value("string"),
        "rig": Value("string"),
        "sample_rate": Value("float64"),
    }
)
EVALUATION_SHARE = 0.10
VALIDATION_SHARE = 0.045


def to_row(clip: Clip) -> dict[str, Any]:
    def encode(waveforms: np.ndarray | None) -> dict[str, Any] | None:
        if waveforms is None:
            return None
        file = io.BytesIO()
        write_audio(file, waveforms, clip.sample_rate)
        return {"bytes": file.getvalue(), "path": None}

    return {
        "microphones": encode(clip.microphones),
        "accelerometer": encode(clip.accelerometer),
        "idle_accelerometers": encode(clip.idle_accelerometers),
        "onsets_s": clip.calls_s[:, 0].tolist(),
        "offsets_s": clip.calls_s[:, 1].tolist(),
        "bird": clip.bird,
        "rig": clip.rig,
        "sample_rate": clip.sample_rate,
    }


def from_row(row: dict[str, Any]) -> Clip:
    def decode(column: str) -> np.ndarray:
        return soundfile.read(io.BytesIO(row[column]["bytes"]), dtype="float32", always_2d=True)[0].T

    return Clip(
        microphones=decode("microphones"),
        accelerometer=decode("accelerometer")[0] if row["accelerometer"] else None,
        idle_accelerometers=decode("idle_accelerometers") if row["idle_accelerometers"] else None,
        calls_s=np.column_stack([row["onsets_s"], row["offsets_s"]]),
        bird=row["bird"],
        rig=row["rig"],
        sample_rate=row["sample_rate"],
    )


def build_dataset(clips: Callable[[], Iterable[Clip]], source: str) -> DatasetDict:
    """Stream clips to a scratch file and split them. Nothing is cached, so changed files are always read anew."""

    def rows() -> Iterator[dict[str, Any]]:
        count = 0
        for count, clip in enumerate(clips(), 1):  # noqa: B007
            waveforms = (clip.microphones, clip.accelerometer, clip.idle_accelerometers)
            if not all(np.isfinite(channels).all() for channels in waveforms if channels is not None):
                raise InputError(f"{source}: a clip of {clip.bird} holds NaN or infinite samples; need finite ones")
            yield to_row(clip)
        if not count:
            raise InputError(f"{source}: holds no usable clips; need calls of at least two birds")

    scratch = tempfile.mkdtemp(prefix="vib2sound-clips-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    plain = Features.from_arrow_schema(FEATURES.arrow_schema.remove_metadata())  # encoding Audio needs torchcodec
    try:
        dataset = Dataset.from_generator(rows, plain, cache_dir=scratch, fingerprint=uuid.uuid4().hex)
    except DatasetGenerationError as error:
        raise error.__cause__ or error from None
    return split_by_bird(dataset.cast(FEATURES))


def split_by_bird(dataset: Dataset) -> DatasetDict:
    """Hold out 10% of each bird's clips as `test` (the paper's evaluation set) and 4.5% as `validation`."""
    rows_of_bird = defaultdict(list)
    for index, bird in enumerate(dataset["bird"][:]):
        rows_of_bird[bird].append(index)
    splits: dict[str, list[int]] = {"train": [], "validation": [], "test": []}
    for bird, rows in rows_of_bird.items():
        # Seeded by the bird, so adding another bird never moves a clip from one split to another.
        shuffled = np.random.default_rng(zlib.crc32(bird.encode())).permutation(rows).tolist()
        test, validation = round(EVALUATION_SHARE * len(rows)), round(VALIDATION_SHARE * len(rows))
        splits["test"] += shuffled[:test]
        splits["validation"] += shuffled[test : test + validation]
        splits["train"] += shuffled[test + validation :]
    return DatasetDict({name: dataset.select(sorted(rows)) for name, rows in splits.items() if rows})


def save_dataset(dataset: DatasetDict, folder: Path) -> None:
    """Write a folder that `datasets.load_dataset(folder)` opens."""
    (folder / "data").mkdir(parents=True, exist_ok=True)
    for name, split in dataset.items():
        split.to_parquet(folder / "data" / f"{name}-00000-of-00001.parquet")
