"""Writing files so that a kill or a full disk never leaves half of one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial-"


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder. If the block succeeds, its files replace their namesakes in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder) as scratch:
        yield Path(scratch)
        files = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
        for path in files:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        for path in files:
            target = folder / path.relative_to(scratch)
            target.parent.mkdir(exist_ok=True)
            path.replace(target)
