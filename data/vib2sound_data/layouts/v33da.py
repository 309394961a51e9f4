"""The V33DA release: parquet shards of single-caller clips, with the audio inside them or in files beside them."""

import csv
import io
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import pyarrow.parquet
from scipy import signal

from ..audio import read_audio
from ..clips import Clip
from ..errors import InputError
from ..signals import BIRDPARK_RATE, remove_drift

logger = logging.getLogger(__name__)

COLUMNS = ["experiment", "bird_name", "vocalizer_idx", "audio", "audio_path", "accelerometer", "accelerometer_path"]
VOTERS = 25  # clips per bird that check its sensor
FEWEST_VOTERS = 5


def v33da_shards(folder: Path) -> list[Path]:
    return sorted([*folder.glob("v33da-*.parquet"), *folder.glob("data/v33da-*.parquet")])


def read_v33da(folder: Path) -> Iterator[Clip]:
    corrections = _check_sensors(folder)
    for row in _rows(folder):
        microphones, accelerometers, rate = _signals(folder, row)
        own = corrections.get(_caller(row), row["vocalizer_idx"])
        idle = np.delete(accelerometers, own, 0)
        calls_s = np.array([[0, microphones.shape[1] / rate]])
        yield Clip(
            microphones, accelerometers[own], idle if len(idle) else None, calls_s, *_caller(row)[:2], sample_rate=rate
        )


def _caller(row: dict[str, Any]) -> tuple[str, str, int]:
    return row["bird_name"], row["experiment"], row["vocalizer_idx"]


def _rows(folder: Path) -> Iterator[dict[str, Any]]:
    """The shards' rows. An optional clips.csv picks the clean training clips among them and names their sensors."""
    index = _read_index(folder / "clips.csv") if (folder / "clips.csv").exists() else None
    for shard in v33da_shards(folder):
        try:
            for batch in pyarrow.parquet.ParquetFile(shard).iter_batches(64, columns=COLUMNS):
                for row in batch.to_pylist():
                    if index is None:
                        yield row
                    elif row["audio_path"] in index:
                        yield row | {"vocalizer_idx": index[row["audio_path"]]}
        except pyarrow.ArrowException as error:
            raise InputError(f"{shard}: cannot be read; need a whole parquet shard ({error})") from error


def _read_index(path: Path) -> dict[str, int]:
    try:
        table = pandas.read_csv(path, sep=None, engine="python", encoding="utf-8-sig", skipinitialspace=True)
        table = table.rename(columns=lambda name: name.strip().lower())
        clean = table[(table["split"].str.strip() == "train") & (table["second_voice"].astype(int) == 0)]
        return dict(zip(clean["audio_path"].str.strip(), clean["sensor"].astype(int), strict=True))
    except (KeyError, ValueError, AttributeError, csv.Error) as error:
        raise InputError(
            f"{path}: need UTF-8 CSV with the columns audio_path, sensor, second_voice and split ({error})"
        ) from error


def _signals(folder: Path, row: dict[str, Any]) -> tuple[np.ndarray, np.ndarray, float]:
    def read(column: str) -> tuple[np.ndarray, float]:
        if row[column]:  # a shard holds audio as a NumPy file of (channel, sample)
            return np.load(io.BytesIO(row[column])).astype(np.float32), BIRDPARK_RATE
        return read_audio(folder / row[f"{column}_path"])

    (microphones, rate), (accelerometers, sensor_rate) = read("audio"), read("accelerometer")
    if (microphones.shape[1], rate) != (accelerometers.shape[1], sensor_rate):
        raise InputError(f"{folder / str(row['audio_path'])}: differs from its accelerometers in length or rate")
    if not 0 <= row["vocalizer_idx"] < len(accelerometers):
        raise InputError(
            f"{folder / str(row['accelerometer_path'])}: has {len(accelerometers)} channels, "
            f"but the caller is said to wear number {row['vocalizer_idx']}, counted from 0"
        )
    return microphones, accelerometers, rate


def _check_sensors(folder: Path) -> dict[tuple[str, str, int], int]:
    """Find birds whose calls clearly show on another sensor than the labelled one, as in one V33DA experiment."""
    votes: dict[tuple[str, str, int], Counter[int]] = defaultdict(Counter)
    for row in _rows(folder):
        if votes[_caller(row)].total() < VOTERS:
            votes[_caller(row)][_most_coherent(*_signals(folder, row))] += 1
    corrections = {}
    for (bird, experiment, labelled), counts in votes.items():
        best, count = counts.most_common(1)[0]
        if best != labelled and count >= max(FEWEST_VOTERS, 0.7 * counts.total()):
            message = "%s in %s is labelled with sensor %d, but %d of %d clips show on sensor %d: using that one"
            logger.warning(message, bird, experiment, labelled, count, counts.total(), best)
            corrections[bird, experiment, labelled] = best
    return corrections


def _most_coherent(microphones: np.ndarray, accelerometers: np.ndarray, rate: float) -> int:
    window = min(256, microphones.shape[1] // 2)
    with np.errstate(invalid="ignore"):  # a stuck sensor has no coherence
        hz, coherence = signal.coherence(microphones[:1], remove_drift(accelerometers, rate), rate, nperseg=window)
    return int(np.nan_to_num(coherence[:, (hz > 400) & (hz < 2000)]).mean(1).argmax())
