"""Finds result files and reads them."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from launchbench_report.csv_reader import read_csv
from launchbench_report.json_reader import read_json
from launchbench_report.model import InputError, Row, Run
from launchbench_report.parts import with_parts_joined

MAX_FILE_BYTES = 512 << 20
MAX_CASES = 100_000
# Three centuries: far beyond any benchmark, and small enough to square.
MAX_NANOSECONDS = 1e19
_SEARCH_DEPTH = 3
# The first of these encodings that fits. Weighing them by the text would misread a lone € or é.
_DECODING: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "cp1252", "latin_1"],
    "threshold": math.inf,
    "steps": 1,
    "chunk_size": 1,
    "preemptive_behaviour": False,
}
_FILES = ("results.json", "results.csv", "journal.jsonl")


def _results_within(path: Path, depth: int) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := [path / name for name in _FILES if (path / name).exists()]:
        return found[:1]
    folders = sorted(child for child in path.iterdir() if child.is_dir()) if depth else []
    return [file for folder in folders for file in _results_within(folder, depth - 1)]


def find_results(path: Path) -> list[Path]:
    """The file itself, a folder's best result file, or those of the folders beneath it."""
    if found := _results_within(path, _SEARCH_DEPTH):
        return found
    raise InputError(f"{path} holds no results.json or results.csv")


def _find_advice(path: Path, depth: int = _SEARCH_DEPTH) -> list[Path]:
    """A run of `advise` has its further repetitions in folders of its own."""
    own = [file for file in [path / "advice.json"] if file.exists()]
    folders = sorted(path.glob("repetition-*" if own else "*")) if depth else []
    return own + [file for folder in folders for file in _find_advice(folder, depth - 1)]


def load_for_comparing(path: Path) -> list[Run]:
    """Ordinary results, or else the runs of `advise`."""
    advice = _find_advice(path)
    is_advice = (path / "advice.json") in advice or not _results_within(path, _SEARCH_DEPTH)
    return load_all(advice if advice and is_advice else [path])


def load(path: Path) -> Run:
    try:
        text = _read_text(path)
        run = (read_json if text.lstrip()[0] in "{[" else read_csv)(path, text)
        _check(run.rows)
    except InputError as error:
        raise InputError(f"cannot use {path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    run.label = run.machine
    return run


def load_all(paths: Sequence[Path]) -> list[Run]:
    """Labels each run by its machine, and where that is not enough, by its place too."""
    files = dict.fromkeys(file for path in paths for file in find_results(path))
    runs = with_parts_joined([load(file) for file in files])
    machines = Counter(run.machine for run in runs)
    for run, place in zip(runs, distinct_places([run.path for run in runs]), strict=True):
        run.label = run.machine
        if machines[run.machine] > 1:
            run.label = f"{run.machine} ({place})"
    return runs


def distinct_places(paths: Sequence[Path]) -> list[str]:
    """The shortest ends of the paths that tell them apart."""
    places = [path.absolute().parts for path in paths]
    if len({parts[-1] for parts in places}) == 1 or len({p[:-1] for p in places}) == len(places):
        places = [parts[:-1] if parts[-1] in _FILES else parts for parts in places]
    length = 1
    while len({parts[-length:] for parts in places}) < len(set(places)):
        length += 1
    return ["/".join(parts[-length:]) for parts in places]


def _read_text(path: Path) -> str:
    if path.name == "journal.jsonl":
        raise InputError("the run did not finish; complete it with launchbench --resume")
    with path.open("rb") as file:
        too_large = path.stat().st_size > MAX_FILE_BYTES
        data = b"" if too_large else file.read(MAX_FILE_BYTES + 1)
    if too_large or len(data) > MAX_FILE_BYTES:
        raise InputError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    text = str(from_bytes(data, **_DECODING).best())
    if "\0" in text:
        raise InputError("it is not text; save a spreadsheet as CSV")
    if not text.strip():
        raise InputError("it is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _check(rows: list[Row]) -> None:
    if not 0 < len(rows) <= MAX_CASES:
        raise InputError(f"it has {len(rows)} cases, and must have 1 to {MAX_CASES}")
    name, count = Counter(row.name for row in rows).most_common(1)[0]
    if count > 1:
        raise InputError(f"the case {name} appears {count} times")
    for row in rows:
        times = [row.median, row.low, row.high, row.minimum, row.p99, *row.repetitions]
        if row.measured and (
            math.isnan(row.median) or any(t < 0 or t > MAX_NANOSECONDS for t in times)
        ):
            raise InputError(f"{row.name} is marked as measured, but has no valid time")
        if row.low > row.median or row.high < row.median:
            raise InputError(f"the median of {row.name} is outside its own interval")
        row.metrics = {key: value for key, value in row.metrics.items() if math.isfinite(value)}
