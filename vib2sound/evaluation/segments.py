"""`vib2sound evaluate INPUT --annotations`: who called when, against annotations."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from vib2sound_data.errors import naming

from ..arguments import BAR
from ..markdown import markdown_table
from ..preparation.labelled import Labeller
from ..staging import staged
from ..streaming import stream

FORMAT = 1
HEADINGS = ["Model", "Bird", "Annotated", "Found", "Precision", "Recall", "F1", "Onset error (ms)", "Offset error (ms)"]


@dataclass
class Agreement:
    annotated: int = 0
    found: int = 0
    errors_s: list[np.ndarray] = field(default_factory=list)  # of each hit's onset and offset

    def add(self, annotated_s: np.ndarray, found_s: np.ndarray) -> None:
        """Take one bird's ordered rows of (onset, offset). A hit shares more than half of its union with a mark.

        Time before the first mark and after the last may never have been looked at, so finds there do not count.
        """
        found_s = found_s[(found_s[:, 1] > annotated_s[0, 0]) & (found_s[:, 0] < annotated_s[-1, 1])]
        self.annotated, self.found = self.annotated + len(annotated_s), self.found + len(found_s)
        for mark in annotated_s:  # a hit must hold the mark's middle
            if (row := np.searchsorted(found_s[:, 1], mark.mean())) < len(found_s):
                starts, stops = np.sort([mark, found_s[row]], 0).T
                if stops[0] - starts[1] > (stops[1] - starts[0]) / 2:
                    self.errors_s.append(np.abs(found_s[row] - mark))

    def scores(self) -> dict[str, float | None]:
        hits = len(self.errors_s)
        onset_ms, offset_ms = (1000 * np.median(self.errors_s, 0)).tolist() if hits else (None, None)
        return {
            "annotated": self.annotated,
            "found": self.found,
            "precision": hits / self.found if self.found else None,
            "recall": hits / self.annotated,
            "f1": 2 * hits / (self.found + self.annotated),
            "median_onset_error_ms": onset_ms,
            "median_offset_error_ms": offset_ms,
        }


def evaluate_segments(labellers: Sequence[Labeller], names: Sequence[str], output: Path) -> str:
    """Write segments.md and segments.json, for a labeller of each named model. Returns the Markdown."""
    rows = []
    for name, labeller in zip(names, labellers, strict=True):
        birds: dict[str, Agreement] = defaultdict(Agreement)
        total, model = Agreement(), labeller.model
        for files in tqdm(labeller.recordings, bar_format=BAR, leave=False, disable=None):
            recording, annotated = labeller.open(files)
            with naming(files.label):
                segments = stream(model, recording, lambda sources, residual: None).segments
            for row, calls in enumerate(annotated):
                found_s = np.reshape(
                    [(each.onset_s, each.offset_s) for each in segments if each.sensor == row], (-1, 2)
                )
                for agreement in (birds[recording.birds[row]], total) if calls else ():
                    agreement.add(calls.spans_s, found_s)  # type: ignore[union-attr]
        rows += [{"model": name, "bird": bird, **each.scores()} for bird, each in [*birds.items(), (None, total)]]
    text = markdown_table(HEADINGS, ((row | {"bird": row["bird"] or "(all)"}).values() for row in rows))
    with staged(output) as scratch:
        (scratch / "segments.json").write_text(json.dumps({"format": FORMAT, "rows": rows}, indent=2) + "\n")
        (scratch / "segments.md").write_text(text + "\n", encoding="utf-8")
    return text
