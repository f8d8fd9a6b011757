"""A sheet of an Excel or OpenDocument workbook."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError

from pgm_engine.data.reading.heading import Row
from pgm_engine.data.reading.options import ReadOptions
from pgm_engine.data.reading.sheet_xml import Merge, ods_merges, uncalculated_cell
from pgm_engine.data.reading.typed_text import TypedText
from pgm_engine.errors import FileFormatError, PGMError, check_choice, listing
from pgm_engine.files import FilePath, format_suffix
from pgm_engine.model.labels import number_text


class Sheet(TypedText):
    """A column whose cells have one type keeps it. Any other is text."""

    def __init__(self, path: FilePath, options: ReadOptions) -> None:
        self.path = path
        try:
            with CalamineWorkbook.from_path(str(path)) as book:
                self._cells, merges = _chosen_sheet(book, path, options.get("sheet"))
        except PGMError:
            raise
        except (CalamineError, BadZipFile, KeyError, ParseError, ValueError) as error:
            raise FileFormatError(f"{path}: not a workbook that can be read ({error}).") from None
        continued = _fill_down(self._cells, merges)
        super().__init__(options)
        if (line := continued.get(self.header.line)) is not None:
            raise FileFormatError(
                f"{path}, line {line}: the header goes on here, in merged cells. "
                "Say which line names the columns with header_line= (--header-line)."
            )
        body = self._cells[self.last_of_header :]
        columns = {
            name: [row[at] for row in body if row[at] != ""] for name, at in self.positions.items()
        }
        self.schema = pa.schema((name, _one_type(cells)) for name, cells in columns.items())
        self.samples = {f.name: self.samples[f.name] for f in self.schema if f.type == pa.string()}
        self.with_numbers = {n for n in self.samples if float in set(map(type, columns[n]))}
        self.with_points = {
            n for n in self.with_numbers if any(type(c) is float and c % 1 for c in columns[n])
        }

    def rows(self) -> Iterator[Row]:
        for line, cells in enumerate(self._cells, 1):
            yield Row(line, [_text(cell).strip() for cell in cells])

    def raw_batches(self) -> Iterator[pa.Table]:
        if columns := list(zip(*self._cells[self.last_of_header :], strict=True)):
            yield pa.table({str(at): list(map(_text, cells)) for at, cells in enumerate(columns)})

    def batches(self) -> Iterator[pa.Table]:
        for batch in super().batches():
            texts = (
                pa.array([cell or None for cell in c.to_pylist()], "string") for c in batch.columns
            )
            yield pa.table(list(texts), self.schema.names).cast(self.schema)


def _one_type(cells: Sequence[Any]) -> pa.DataType:
    kinds = {float if type(cell) is int else type(cell) for cell in cells}
    if kinds == {float}:
        return pa.int64() if all(abs(c) < 2**53 and not c % 1 for c in cells) else pa.float64()
    if kinds and kinds <= {datetime.date, datetime.datetime}:
        return pa.timestamp("us") if datetime.datetime in kinds else pa.date32()
    return pa.bool_() if kinds == {bool} else pa.string()


def _chosen_sheet(
    book: CalamineWorkbook, path: FilePath, name: str | None
) -> tuple[list[list[Any]], list[Merge]]:
    if name is not None:
        check_choice("sheet", name, book.sheet_names)
    suffix = format_suffix(path)
    sheets = (
        book.get_sheet_by_name(one, load_merged_cells=suffix != ".ods")
        for one in (book.sheet_names if name is None else [name])
    )
    filled = [sheet for sheet in sheets if sheet.start is not None]
    if len(filled) > 1:
        raise FileFormatError(
            f"{path}: the sheets {listing(sheet.name for sheet in filled)} all hold something. "
            "Choose one with sheet= (--sheet)."
        )
    if not filled:
        return [], []
    cells = filled[0].to_python(skip_empty_area=False, preserve_errors=True)
    if suffix in (".ods", ".xlsx", ".xlsm"):
        with ZipFile(path) as archive:
            if suffix == ".ods":
                return cells, ods_merges(archive, filled[0].name)
            if place := uncalculated_cell(archive, filled[0].name):
                raise FileFormatError(
                    f"{path}, cell {place}: this formula was saved without its result. Open the "
                    "workbook in a spreadsheet program, recalculate it and save it."
                )
    return cells, filled[0].merged_cell_ranges


def _fill_down(rows: Sequence[list[Any]], merges: Sequence[Merge]) -> dict[int, int]:
    """Give a cell that is merged down a column to each row that it covers, unless that is empty.

    Returns, for each line that such a cell starts in, a line that it went to.
    """
    continued = {}
    for (top, left), (bottom, right) in merges:
        for line, cells in enumerate(rows[top + 1 : bottom + 1], top + 2):
            if left == right < len(cells) and cells.count("") < len(cells):
                if cells[left] != "":
                    break  # some writers overstate a span, which must not overwrite a value
                cells[left] = rows[top][left]
                continued[top + 1] = line
    return continued


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return number_text(cell)
    return cell.value if isinstance(cell, CellError) else str(cell)
