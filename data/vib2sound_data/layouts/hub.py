"""Fetching a dataset from the Hub: its tables, and the audio that they name. Never video."""

import re
from pathlib import Path

from huggingface_hub import snapshot_download

from ..errors import InputError
from .v33da import INDEX, files_beside_shards

TABLES = ["README.md", INDEX, "v33da-*.parquet", "data/*.parquet"]


def is_hub_id(source: str | Path) -> bool:
    """Whether it reads as OWNER/NAME, and as nothing on this computer."""
    return isinstance(source, str) and bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source)) and not Path(source).exists()


def download(repo_id: str) -> Path:
    """The folder in the Hub's cache. What is already there is not fetched again, and serves when offline."""
    try:
        folder = Path(snapshot_download(repo_id, repo_type="dataset", allow_patterns=TABLES))
        # One pattern for each folder and suffix: the Hub's client tries every pattern on every file.
        if patterns := {f"{Path(name).parent.as_posix()}/*{Path(name).suffix}" for name in files_beside_shards(folder)}:
            wanted = sorted(pattern.removeprefix("./") for pattern in patterns)
            snapshot_download(repo_id, repo_type="dataset", revision=folder.name, allow_patterns=wanted)
    except OSError as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"{repo_id}: is no folder, nor a dataset that loads from the Hub ({cause})") from error
    return folder
