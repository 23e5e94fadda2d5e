"""Writes advise.html from the results of `launchbench advise`."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from launchbench_report.charts import save_chart
from launchbench_report.charts.timeline import Bar, timeline
from launchbench_report.load import MAX_FILE_BYTES
from launchbench_report.model import InputError
from launchbench_report.page import template

MAX_PROCESSES_DRAWN = 16
# What a member of the wrong type or a missing one raises.
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    ArithmeticError,
    RecursionError,
    jinja2.UndefinedError,
)


def _read(path: Path) -> Any:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    return json.loads(path.read_bytes())


def _bars_of(process: dict[str, Any], folder: Path) -> list[Bar]:
    number = Path(process["recording"]).stem.partition("-")[2]
    path = folder / f"step-{number}.json"
    events = _read(path)["traceEvents"] if path.exists() else []
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    return [
        Bar(str(tracks[each["tid"]]), str(each["name"]), 1000.0 * each["ts"], 1000.0 * each["dur"])
        for each in events
        if each["ph"] == "X"
    ]


def _shown_in(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Of a job's ranks, one stands for each group of those that behave alike."""
    processes: list[dict[str, Any]] = document["processes"]
    if "job" not in document:
        return processes
    return [processes[group["typical"]] for group in document["job"]["groups"]]


def write_advice_page(files: list[Path], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        documents = [_read(file) for file in files]
        found = [
            (process, file.parent)
            for file, document in zip(files, documents, strict=True)
            for process in _shown_in(document)
        ]
        sections = []
        for number, (process, source) in enumerate(found, 1):
            bars = _bars_of(process, source) if number <= MAX_PROCESSES_DRAWN else []
            sections.append(
                (process, save_chart(partial(timeline, bars), folder / f"step{number}"))
            )
        jobs = [document for document in documents if "job" in document]
        page = template("advise.html").render(sections=sections, jobs=jobs)
    except _DAMAGE as error:
        raise InputError(f"{', '.join(map(str, files))} is cut short or damaged: {error}") from None
    (folder / "advise.html").write_text(page, encoding="utf-8", errors="replace")
    return folder / "advise.html"
