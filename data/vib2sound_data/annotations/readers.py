"""One annotation file as a list of marks, whichever program saved it."""

import json
from dataclasses import dataclass
from pathlib import Path

from praatio import textgrid
from praatio.utilities.errors import PraatioException

from ..errors import InputError
from ..files.discovery import HDF5_SUFFIXES
from ..segments import from_cell
from .tables import Row, heading, read_bare_table, read_table, read_text

SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".textgrid"}
TIMES = [("onsets", "offsets"), ("onset", "offset"), ("begintimes", "endtimes")]  # ours; WhisperSeg, BirdPark; Raven
RECORDING_COLUMNS = ("recording", "filename", "beginfile", "beginpath")
TYPE_COLUMNS = ("cluster", "calltype", "type", "annotation", "label")
RAVENS_OWN = {"selection", "view", "channel", "begintimes", "endtimes", "fileoffsets", "lowfreqhz", "highfreqhz"}
BIRDPARK_LAYER = "consolidated"


class UnknownFormError(InputError):
    pass


@dataclass(frozen=True, slots=True)
class Mark:
    place: str  # the file and line, for messages
    onset: float
    offset: float
    in_samples: bool = False  # or else in seconds
    recording: str = ""  # its file's name, if the annotation gives one
    bird: str = ""
    labels: tuple[str, ...] = ()  # free text, which may be a bird's name
    channel: int | None = None  # from 1
    call_type: str = ""


def read_marks(path: Path) -> list[Mark]:
    suffix = path.suffix.lower()
    if suffix == ".textgrid":
        return _from_textgrid(path)
    rows = _birdpark_rows(path) if suffix in HDF5_SUFFIXES else _json_rows(path) if suffix == ".json" else _rows(path)
    marks = [_mark(row) for row in rows if row["segtype"].casefold() in ("", BIRDPARK_LAYER)]
    if rows and not marks:
        raise InputError(f"{path}: has no rows whose segType is {BIRDPARK_LAYER}; only that layer is read")
    return marks


def _rows(path: Path) -> list[Row]:
    text = read_text(path)
    if (rows := read_table(path, text, TIMES)) is not None:
        return rows
    if (rows := read_bare_table(path, text, ["onset", "offset", "label"])) is not None:  # Audacity's
        return [row for row in rows if row["onset"] != "\\"]  # such a line holds a frequency band
    if text.strip():
        forms = "; ".join(["onset, offset", "onset_s, offset_s", "Begin Time (s), End Time (s)"])
        raise UnknownFormError(
            f"{path}: is no list of Audacity labels, and has none of these pairs of columns: {forms}"
        )
    return []


def _json_rows(path: Path) -> list[Row]:
    try:
        lists = {heading(key): value for key, value in json.loads(path.read_bytes()).items() if isinstance(value, list)}
        names = ["onset", "offset", *(name for name in ("cluster", "bird", "filename") if name in lists)]
        entries = list(zip(*(lists[name] for name in names), strict=True))
    except (ValueError, KeyError, AttributeError) as error:
        raise UnknownFormError(f"{path}: need JSON with equally long lists 'onset' and 'offset' ({error})") from error
    return _numbered(path, names, entries)


def _birdpark_rows(path: Path) -> list[Row]:
    import pandas
    from tables import HDF5ExtError, NoSuchNodeError

    try:
        table = pandas.read_hdf(path, "segments").rename(columns=heading)
        table = table[["filename", "segtype", "bird", "onset", "offset"]]
    except (HDF5ExtError, NoSuchNodeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: need BirdPark's table 'segments', with filename, segType, bird, onset and offset"
        ) from error
    return _numbered(path, list(table.columns), table.to_numpy(object).tolist())


def _numbered(path: Path, headings: list[str], entries: list) -> list[Row]:
    texts = ([(each.decode() if isinstance(each, bytes) else str(each)).strip() for each in row] for row in entries)
    return [Row(f"{path}, entry {n}", dict(zip(headings, row, strict=True))) for n, row in enumerate(texts, 1)]


def _mark(row: Row) -> Mark:
    start, stop = next((pair for pair in TIMES if pair[0] in row.cells), TIMES[1])
    in_samples = "segtype" in row.cells
    if in_samples:  # BirdPark counts them from 1
        onset, offset = row.whole_number(start) - 1.0, float(row.whole_number(stop))
    else:
        onset, offset = row.number(start), row.number(stop)
    if not 0 <= onset <= offset:
        raise InputError(f"{row.place}: the call runs from {row[start]} to {row[stop]}; need 0 <= onset <= offset")
    if row["fileoffsets"]:  # Raven's own times run across a sequence of files
        onset, offset = row.number("fileoffsets"), row.number("fileoffsets") + offset - onset
    elif row["beginfile"] or row["beginpath"]:
        raise InputError(f"{row.place}: names a file but no time in it; in Raven, add the measurement File Offset")
    free = [name for name in row.cells if name not in RAVENS_OWN] if "begintimes" in row.cells else ["label"]
    return Mark(
        row.place,
        onset,
        offset,
        in_samples,
        from_cell(row.first_of(RECORDING_COLUMNS)),
        from_cell(row["bird"]),
        tuple(from_cell(row[name]) for name in free if row[name]),
        row.whole_number("channel") if row["channel"] else None,
        row.first_of(TYPE_COLUMNS),
    )


def _from_textgrid(path: Path) -> list[Mark]:
    try:
        grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="silence")
    except (PraatioException, ValueError, IndexError, KeyError) as error:
        raise InputError(f"{path}: cannot be read; need a whole TextGrid, in UTF-8 or UTF-16 ({error})") from error
    return [
        Mark(f"{path}, tier {tier.name}", start, end, labels=(tier.name.strip(),), call_type=label)
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier)
        for start, end, label in tier.entries
    ]
