"""Tables of text, as programs and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError

HEADER_WITHIN = 30  # lines
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Row:
    place: str  # the file and line, for messages
    cells: dict[str, str]  # by heading
    titles: dict[str, str] = field(default_factory=dict)  # the headings as the file has them

    def __getitem__(self, heading: str) -> str:
        return self.cells.get(heading, "")

    def first_of(self, headings: Iterable[str]) -> str:
        return next((self[each] for each in headings if self[each]), "")

    def number(self, heading: str) -> float:
        """With a decimal point or a decimal comma."""
        if not NUMBER.fullmatch(self[heading]):
            raise self._fault(heading, "a plain number, such as 1234.5")
        return float(self[heading].replace(",", "."))

    def whole_number(self, heading: str) -> int:
        if not re.fullmatch(r"\d+([.,]00?)?", self[heading]):  # 1.000 may well mean a thousand
            raise self._fault(heading, "a whole number, in digits alone")
        return int(self.number(heading))

    def _fault(self, heading: str, need: str) -> InputError:
        return InputError(f"{self.place}: {self.titles.get(heading, heading)} is {self[heading]!r}; need {need}")


def heading(text: str) -> str:
    """Letters and digits alone, so that `Begin Time (s)` and `begin_time_s` are one heading."""
    return re.sub(r"[\W_]+", "", text).casefold()


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8 (in Excel, as CSV UTF-8)") from error


def read_table(path: Path, text: str, forms: Iterable[Collection[str]]) -> list[Row] | None:
    """The rows under the first line that has all the headings of one of the forms. None if there is no such line."""
    wanted = [set(form) for form in forms]
    for delimiter in "\t;,":
        lines = _lines(path, text, delimiter)
        for (_, cells), _ in zip(lines, range(HEADER_WITHIN), strict=False):
            headings = [heading(cell) for cell in cells]
            if any(form <= set(headings) for form in wanted):
                if twice := [name for name in headings if name and headings.count(name) > 1]:
                    raise InputError(f"{path}: has two columns named {twice[0]}; rename or delete one")
                titles = dict(zip(headings, cells, strict=True))
                return [_row(place, headings, row, titles) for place, row in lines if row != cells]
    return None


def read_bare_table(path: Path, text: str, headings: list[str]) -> list[Row] | None:
    """A table with no header, whose first two columns are numbers. None if its first line is not like that."""
    for delimiter in "\t;,":
        lines = list(_lines(path, text, delimiter))
        if lines and len(first := lines[0][1][:2]) == 2 and all(NUMBER.fullmatch(cell) for cell in first):
            return [_row(place, headings, cells, {}) for place, cells in lines]
    return None


def _lines(path: Path, text: str, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield f"{path}, line {reader.line_num}", cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error


def _row(place: str, headings: list[str], cells: list[str], titles: dict[str, str]) -> Row:
    if any(cells[len(headings) :]):
        raise InputError(f"{place}: has {len(cells)} cells for {len(headings)} columns; is a decimal comma unquoted?")
    if any("\n" in cell and "\t" in cell for cell in cells):
        raise InputError(f"{place}: a quotation mark that is never closed swallows the lines before; remove it")
    return Row(place, dict(zip(headings, cells, strict=False)), titles)
