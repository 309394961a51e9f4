"""Segments in the forms that other programs open."""

import csv
from collections.abc import Sequence
from pathlib import Path

from praatio import textgrid

from ..recording import RecordingReader
from ..segments import Segment, as_text


def write_raven(path: Path, segments: Sequence[Segment], recording: RecordingReader) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, delimiter="\t", quoting=csv.QUOTE_NONE, quotechar=None)
        times, band = ["Begin Time (s)", "End Time (s)"], ["Low Freq (Hz)", "High Freq (Hz)"]
        table.writerow(["Selection", "View", "Channel", *times, *band, "Bird"])
        for number, each in enumerate(segments, 1):
            times = [f"{each.onset_s:.4f}", f"{each.offset_s:.4f}"]
            table.writerow([number, "Spectrogram 1", 1, *times, 0, int(recording.sample_rate / 2), as_text(each.bird)])


def write_audacity(path: Path, segments: Sequence[Segment], recording: RecordingReader) -> None:
    lines = (f"{each.onset_s:.4f}\t{each.offset_s:.4f}\t{as_text(each.bird)}\n" for each in segments)
    path.write_text("".join(lines), encoding="utf-8")


def write_textgrid(path: Path, segments: Sequence[Segment], recording: RecordingReader) -> None:
    duration_s = recording.length / recording.sample_rate
    grid = textgrid.Textgrid(0, duration_s)
    for row, bird in enumerate(recording.birds):
        calls = [(each.onset_s, each.offset_s, "call") for each in segments if each.sensor == row]
        grid.addTier(textgrid.IntervalTier(bird, calls, 0, duration_s))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


ANNOTATIONS = {
    "raven": ("segments.selections.txt", write_raven),
    "audacity": ("segments.labels.txt", write_audacity),
    "textgrid": ("segments.TextGrid", write_textgrid),
}
