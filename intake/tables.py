"""Sets described by a CSV, xlsx or JSONL table."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path
from zipfile import BadZipFile

from ..core import DataError
from .columns import (
    NO_IMAGE_COLUMN,
    NO_LABEL_COLUMN,
    cell_text,
    entry_of_row,
    find_roles,
    header_text,
    headers_for,
)
from .listing import Listing
from .photo_paths import PhotoFinder, portable
from .text_files import parse_json, read_text

_HEADER_WITHIN = 50
_Line = tuple[str, list[str]]
"""Where a row stands, and its cells."""


@dataclass
class _Table:
    where: str
    headers: list[str]
    rows: list[_Line]
    problems: list[str] = field(default_factory=list)


def list_table(file: Path) -> Listing:
    table = _READERS[file.suffix.lower()](file)
    roles = find_roles(table.headers, table.where)
    if "image" not in roles:
        raise DataError("\n".join([*table.problems[:1], f"{file}: {NO_IMAGE_COLUMN}"]))
    listing = Listing(problems=table.problems)
    if "label" not in roles:
        listing.unlabelled = f"{table.where}: {NO_LABEL_COLUMN}"
    finder = PhotoFinder(file.parent, file.parent / "images")
    for where, row in table.rows:
        try:
            if any(row[len(table.headers) :]):
                raise DataError(f"{where}: more cells than the header has. Is a quote missing?")
            pairs = zip_longest(table.headers, row, fillvalue="")
            cells = {header: cell for header, cell in pairs if header}
            name = cells[roles["image"]]
            path = finder.find(name, where)
            entry = entry_of_row(cells, roles, name=portable(name), path=path, where=where)
            listing.entries.append(entry)
        except DataError as error:
            listing.problems.append(str(error))
    return listing


def _read_csv(file: Path) -> _Table:
    text = read_text(file)

    def header_score(delimiter: str) -> int:
        lines = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
        split = ([cell.strip('" ') for cell in line.split(delimiter)] for line in lines)
        return max(map(_header_score, split))

    def lines(delimiter: str) -> Iterator[_Line]:
        rows = csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        start = 1
        try:
            for row in rows:
                yield f"{file}, line {start}", [cell_text(cell) for cell in row]
                start = rows.line_num + 1
        except csv.Error as error:
            raise DataError(
                f"{file}, line {start}: a quote is not closed, or text follows it ({error})"
            ) from None

    table = _below_header(list(lines(max(",;\t|", key=header_score))))
    return table or _Table(str(file), [], [])


def _read_xlsx(file: Path) -> _Table:
    from openpyxl import load_workbook

    try:
        book = load_workbook(file, data_only=True)
    except (OSError, BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise DataError(f"{file}: not a readable xlsx workbook ({error})") from None
    tables = {}
    for sheet in book.worksheets:
        rows = [[cell_text(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
        for merged in sheet.merged_cells.ranges:
            # One patient or label over several rows is stored in the first of them only.
            column = merged.min_col - 1
            for row in rows[merged.min_row : merged.max_row]:
                row[column] = rows[merged.min_row - 1][column]
        lines = [(f"{file}, {sheet.title}, row {n}", row) for n, row in enumerate(rows, 1)]
        if table := _below_header(lines):
            tables[sheet.title] = table
    best = max((_header_score(table.headers) for table in tables.values()), default=0)
    titles = [title for title, table in tables.items() if _header_score(table.headers) == best]
    if len(titles) > 1:
        raise DataError(f"{file}: the sheets {', '.join(titles)} each list photos. Keep one.")
    return tables[titles[0]] if titles else _Table(str(file), [], [])


def _read_jsonl(file: Path) -> _Table:
    records, problems = [], []
    for number, line in enumerate(read_text(file).split("\n"), 1):
        where = f"{file}, line {number}"
        if not line.strip():
            continue
        try:
            fields = parse_json(line, where)
            if not isinstance(fields, dict):
                raise DataError(f"{where}: not a JSON object")
            find_roles([header_text(key) for key in fields], where)
            records.append((where, {header_text(k): cell_text(v) for k, v in fields.items()}))
        except DataError as error:
            problems.append(str(error))
    headers = list(dict.fromkeys(key for _, cells in records for key in cells))
    rows = [(where, [cells.get(key, "") for key in headers]) for where, cells in records]
    return _Table(str(file), headers, rows, problems)


def _header_score(row: list[str]) -> int:
    """0 for a row that can't be the header, 1 for one without labels, and 2 for a full one."""
    return 1 + bool(headers_for("label", row)) if headers_for("image", row) else 0


def _below_header(lines: list[_Line]) -> _Table | None:
    """Skip titles above the header, and empty rows."""
    scores = [_header_score(row) for _, row in islice(lines, _HEADER_WITHIN)]
    if not any(scores):
        return None
    (where, headers), *rows = lines[scores.index(max(scores)) :]
    rows = [(place, row) for place, row in rows if any(row)]
    return _Table(where, [header_text(header) for header in headers], rows)


_READERS = {
    ".csv": _read_csv,
    ".tsv": _read_csv,
    ".xlsx": _read_xlsx,
    ".jsonl": _read_jsonl,
    ".ndjson": _read_jsonl,
}
TABLE_SUFFIXES = tuple(_READERS)
