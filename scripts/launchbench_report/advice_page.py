"""Writes advise.html from the results of `launchbench advise`."""

import importlib.util
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from launchbench_report.advice_charts import Bar, Figure, one_step, steps_over_time
from launchbench_report.advice_source import SourceLine, annotated
from launchbench_report.load import MAX_FILE_BYTES, load_for_comparing
from launchbench_report.model import InputError
from launchbench_report.page import template
from launchbench_report.pool import pooled

MAX_PROCESSES_DRAWN = 16
# What a member of the wrong type or a missing one raises.
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    ArithmeticError,
    AttributeError,
    RecursionError,
    jinja2.UndefinedError,
)


@dataclass
class Section:
    name: str
    process: dict[str, Any]
    over_time: Figure | None
    one_step: Figure | None
    source: dict[str, list[SourceLine]]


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
        Bar(
            str(tracks[each["tid"]]),
            str(each["name"]),
            str(each.get("args", {}).get("site", "")),
            1000.0 * each["ts"],
            1000.0 * each["dur"],
        )
        for each in events
        if each["ph"] == "X"
    ]


def _shown_in(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Of a job's ranks, one stands for each group of those that behave alike."""
    processes: list[dict[str, Any]] = document["processes"]
    if "job" not in document:
        return processes
    return [processes[group["typical"]] for group in document["job"]["groups"]]


def _name_of(process: dict[str, Any]) -> str:
    """An interpreter's name says nothing, so its costliest file stands in."""
    files = [Path(use["file"]).name for use in process.get("lines", []) if use["file"]]
    program = str(process["program"])
    return files[0] if files and program.startswith("python") else program


def _section_for(process: dict[str, Any], folder: Path, draws: bool, with_source: bool) -> Section:
    sources = folder / "sources.json"
    return Section(
        _name_of(process),
        process,
        steps_over_time(process.get("run", {})) if draws else None,
        one_step(_bars_of(process, folder)) if draws else None,
        annotated(process, _read(sources)) if with_source and sources.exists() else {},
    )


def _comparison(files: list[Path], threshold: float) -> list[str]:
    """The paragraphs of `compare`, with its verdict first. Empty unless there are two runs."""
    if len(files) != 2:
        return []
    from launchbench_report.compare import compare
    from launchbench_report.compare_output import as_prose

    old, new = (load_for_comparing(file.parent) for file in files)
    result = compare(pooled(old, as_baseline=True), pooled(new), threshold, False)
    *details, verdict = as_prose(result, in_markdown=False).split("\n\n")
    return [verdict, *details]


def _charting_script() -> str:
    """The page holds all of it, so that it works offline. Empty without Plotly."""
    if importlib.util.find_spec("plotly") is None:
        return ""
    from plotly.offline import get_plotlyjs

    return str(get_plotlyjs())


def write_advice_page(
    files: list[Path], folder: Path, threshold: float, with_source: bool
) -> tuple[Path, bool]:
    """Gives the page's path, and whether it holds lines of source."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        documents = [_read(file) for file in files]
        found = [
            (process, file.parent)
            for file, document in zip(files, documents, strict=True)
            for process in _shown_in(document)
        ]
        sections = [
            _section_for(process, source, number < MAX_PROCESSES_DRAWN, with_source)
            for number, (process, source) in enumerate(found)
        ]
        page = template("advise.html").render(
            sections=sections,
            jobs=[document for document in documents if "job" in document],
            runs=[file.resolve().parent.name for file in files],
            comparison=_comparison(files, threshold),
            charting_script=_charting_script(),
        )
    except _DAMAGE as error:
        raise InputError(f"{', '.join(map(str, files))} is cut short or damaged: {error}") from None
    (folder / "advise.html").write_text(page, encoding="utf-8", errors="replace")
    return folder / "advise.html", any(section.source for section in sections)
