"""Reads results.csv, also after a spreadsheet has saved it."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from launchbench_report import inferred
from launchbench_report.model import OUTCOMES, InputError, Row, Run

_TIMES = ("median_ns", "ci_low_ns", "ci_high_ns", "min_ns", "p99_ns")
_NOT_METRICS = {
    *_TIMES,
    *(
        "name",
        "family",
        "timer",
        "outcome",
        "samples",
        "verified",
        "note",
        "stop_reason",
        "gpu",
        "warnings",
        "",
    ),
}
_TITLE_LINES = 20
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_SPACES = re.compile(r"[\s'’]")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FOREIGN = (
    (
        {"name", "iterations", "real_time"},
        "it is Google Benchmark's CSV, which lacks the context; use --benchmark_out_format=json",
    ),
    ({"benchmark", "device_name", "skipped"}, "it is NVBench's CSV, which is not supported"),
)

Cells = dict[str, str]


def read_csv(path: Path, text: str) -> Run:
    delimiter, skipped = _find_header(text)
    try:
        records = list(_records(text, delimiter, skipped))
    except csv.Error as error:
        raise InputError(f"it is cut short or badly quoted ({error})") from None
    decimal = _decimal_mark(records, delimiter)
    rows = []
    for line, cells in records:
        try:
            rows.append(_row_from(cells, decimal))
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
    gpus = sorted({_text(cells.get("gpu", "")) for _, cells in records} - {""})
    if len(gpus) > 1:
        raise InputError(f"it mixes GPUs ({', '.join(gpus)}); give each run its own file")
    complete = not any(_is_unfinished(row) for row in rows)
    return Run(path, rows, {"GPU": gpus[0]} if gpus else {}, complete=complete)


def _is_unfinished(row: Row) -> bool:
    return inferred.never_ran(row.note) if row.outcome == "skipped" else "partial" in row.warnings


def _key(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def _find_header(text: str) -> tuple[str, int]:
    """The delimiter, and how many lines come before the header."""
    for number, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES]):
        for delimiter in ",;\t|":
            headings = {_key(cell.strip(' "')) for cell in line.split(delimiter)}
            if {"name", "median_ns"} <= headings:
                return delimiter, number
            for telling, refusal in _FOREIGN:
                if telling <= headings:
                    raise InputError(refusal)
    raise InputError("it is neither JSON nor a CSV with the columns name and median_ns")


def _records(text: str, delimiter: str, skipped: int) -> Iterator[tuple[int, Cells]]:
    body = text.split("\n", skipped)[-1]
    reader = csv.reader(io.StringIO(body), delimiter=delimiter, skipinitialspace=True, strict=True)
    written = [heading.strip() for heading in next(reader)]
    # Two axes may differ only in case, as n and N do.
    keys = [_key(heading) for heading in written]
    uses = Counter(keys)
    header = [
        w if uses[k] > 1 and k not in _NOT_METRICS else k
        for w, k in zip(written, keys, strict=True)
    ]
    if repeated := [key for key, count in Counter(header).items() if key and count > 1]:
        raise InputError(f"the column {repeated[0]} appears twice")
    width = len(header) - next(i for i, key in enumerate(reversed(header)) if key)
    whole_lines = body.count("\n")
    for cells in reader:
        line = reader.line_num + skipped
        repeats_header = len(cells) == len(keys) and all(map(str.__eq__, map(_key, cells), keys))
        if repeats_header or not any(cell.strip() for cell in cells):
            continue
        # Spreadsheets drop empty cells at the end of a row, but never the end of the last line.
        is_last = reader.line_num > whole_lines
        if (is_last and len(cells) < width) or any(cell.strip() for cell in cells[len(header) :]):
            raise InputError(
                f"line {line} has {len(cells)} cells and the header {len(header)}; "
                "the file is cut short, or a cell lacks its quotes"
            )
        yield line, dict(zip(header, (cell.strip() for cell in cells), strict=False))


def _is_figure(column: str) -> bool:
    return column.endswith(("_ns", "_gb_s", "_mhz")) or "percent" in column


def _bare(cell: str) -> str:
    return _SPACES.sub("", cell).removesuffix("%").replace("−", "-")


def _decimal_mark(records: list[tuple[int, Cells]], delimiter: str) -> str:
    """Decided for the whole file, by the figures that can be read only one way."""
    marks: set[str] = set()
    doubtful: list[tuple[int, str]] = []
    for line, cells in records:
        for number in (
            _bare(cell) for column, cell in cells.items() if cell and _is_figure(column)
        ):
            found = re.findall("[.,]", number)
            if _EITHER_WAY.fullmatch(number):
                doubtful.append((line, number))
            elif found:
                repeats = found.count(found[-1]) > 1
                marks.add({".": ",", ",": "."}[found[-1]] if repeats else found[-1])
    if len(marks) > 1:
        raise InputError("some figures have a decimal point and others a decimal comma")
    if marks:
        return marks.pop()
    for line, number in doubtful:
        if "," in number or delimiter == ";":
            raise InputError(
                f"line {line}: {number} may have decimals or thousands; "
                "save it with commas between cells and a decimal point, or use results.json"
            )
    return "."


def _number(cells: Cells, column: str, decimal: str) -> float:
    cell = cells.get(column, "")
    if cell.lower() in _MISSING:
        return math.nan
    whole, _, fraction = _bare(cell).partition(decimal)
    first, *groups = whole.split("," if decimal == "." else ".")
    try:
        if all(len(group) == 3 for group in groups) and ("%" not in cell or "percent" in column):
            return float(first + "".join(groups) + (f".{fraction}" if fraction else ""))
    except ValueError:
        pass
    raise InputError(f"{column} is {cell[:40]!r}, which is not a number")


def _text(cell: str) -> str:
    """Undoes the quote that keeps a spreadsheet from running a cell as a formula."""
    return cell[1:] if re.match(r"'[=+\-@\t\r']", cell) else cell


def _row_from(cells: Cells, decimal: str) -> Row:
    name = _text(cells.get("name", ""))
    if not name:
        raise InputError("the name is empty")
    outcome = cells.get("outcome", "measured").lower()
    if outcome not in OUTCOMES:
        raise InputError(f"the outcome is {outcome[:40]!r}, not one of {', '.join(OUTCOMES)}")
    family = _text(cells.get("family", "")) or inferred.family_in(name)
    timer = cells.get("timer", "").lower() or inferred.timer_in(name)
    row = Row(name, family, timer, outcome, note=_text(cells.get("note", "")))
    if not row.measured:
        return row
    row.fingerprint = _text(cells.get("output_fingerprint", ""))
    row.of_test = _text(cells.get("of_test", ""))
    row.check = cells.get("check", "").lower() if "check" not in row.axes else ""
    named = dict.fromkeys(cells.get("warnings", "").lower().split(), "")
    row.stated_warnings = named | inferred.warnings_in(row.note)
    row.median, row.low, row.high, row.minimum, row.p99 = (
        _number(cells, c, decimal) for c in _TIMES
    )
    axes = {_key(axis) for axis in row.axes}
    for column, cell in cells.items():
        if cell and column not in _NOT_METRICS and _key(column) not in axes:
            try:
                row.metrics[column] = _number(cells, column, decimal)
            except InputError:
                # Any other column may hold the user's own remarks.
                if _is_figure(column):
                    raise
    return row
