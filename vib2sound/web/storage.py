"""The one folder that holds what visitors upload and get. Nothing stays in it for long."""

import os
import re
import shutil
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Self

SWEEP_S = 30


class Storage:
    def __init__(self, keep_minutes: float) -> None:
        self.keep_minutes, self._closed = keep_minutes, Event()
        self.root = Path(tempfile.mkdtemp(prefix="vib2sound-page-")).resolve()  # only its owner can read it

    def __enter__(self) -> Self:
        Thread(target=self._keep_sweeping, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        shutil.rmtree(self.root, ignore_errors=True)

    def new_folder(self) -> Path:
        """Its name cannot be guessed, which is what keeps one visitor's files from another."""
        (folder := self.root / uuid.uuid4().hex).mkdir()
        return folder

    def without_paths(self, message: str) -> str:
        return re.sub(re.escape(f"{self.root}{os.sep}") + r"\w+[\\/]", "", message)

    def sweep(self) -> None:
        """Delete each upload and each result whose newest file has had its time."""
        for entry in list(self.root.iterdir()):
            with suppress(OSError):  # it is being written, or is gone
                newest = max(path.stat().st_mtime for path in [entry, *entry.rglob("*")])
                if time.time() - newest > 60 * self.keep_minutes:
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(min(SWEEP_S, 60 * self.keep_minutes)):
            self.sweep()
