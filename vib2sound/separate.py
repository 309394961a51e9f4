"""`vib2sound separate`: files in, a folder of tracks for each."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from vib2sound_data.errors import InputError
from vib2sound_data.recording import ChannelMap, read_recording

from . import __version__
from .outputs import RESIDUAL, track_files, write_tracks
from .separator import Separation, Separator
from .staging import staged


def separate_files(
    paths: Sequence[Path], output: Path, channels: ChannelMap, birds: Sequence[str] | None, model: str | None
) -> int:
    """Separate each file into `output / its stem`. A bad file is reported and the rest go on; returns their count."""
    stems: dict[str, Path] = {}
    for path in paths:
        if (other := stems.setdefault(path.stem.casefold(), path)) != path:
            raise InputError(f"{other} and {path} would share {output / path.stem}; separate them into two folders")
    separator, inputs, failures = Separator.from_pretrained(model), {path.resolve() for path in paths}, 0
    for path in stems.values():
        try:
            result = separate_file(separator, path, output / path.stem, channels, birds, model, inputs)
            print(f"{path}: {len(result.segments)} calls of {len(result.birds)} birds -> {output / path.stem}")
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            failures += 1
    return failures


def separate_file(
    separator: Separator,
    path: Path,
    folder: Path,
    channels: ChannelMap,
    birds: Sequence[str] | None = None,
    model: str | None = None,
    protected: frozenset[Path] | set[Path] = frozenset(),
) -> Separation:
    """`model` is the name to record in run.json, and `protected` the resolved paths that must not be replaced."""
    recording, channels = read_recording(path, channels, birds)
    try:
        files = track_files(recording.birds)
        for file in (*files, RESIDUAL):
            if (folder / file).resolve() in protected:
                raise InputError(f"its track {folder / file} would replace an input; choose another output folder")
        result = separator.separate(recording)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    run = {
        "format": 1,
        "version": __version__,
        "model": model or "default",
        "input": path.name,
        "sample_rate": recording.sample_rate,
        "samples": recording.length,
        "microphones": [channel + 1 for channel in channels.microphones],
        "birds": [
            {"name": name, "accelerometer": channel + 1, "track": file}
            for name, channel, file in zip(result.birds, channels.accelerometers, files, strict=True)
        ],
    }
    with staged(folder) as scratch:
        write_tracks(scratch, result.birds, result.sources, result.residual, result.segments, result.sample_rate)
        (scratch / "run.json").write_text(json.dumps(run, indent=2) + "\n")
    return result
