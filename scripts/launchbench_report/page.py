"""Writes the report: index.html, summary.md and the charts."""

import base64
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import jinja2

from launchbench_report import text
from launchbench_report.charts import MAX_CHARTS, draw_all
from launchbench_report.findings import Finding, findings_of
from launchbench_report.model import Row, Run
from launchbench_report.outline import chapters_of
from launchbench_report.topics import place_of
from launchbench_report.tune_page import MAX_PROBLEMS_DRAWN, tuned_sections

MAX_RUNS = 8
MAX_TABLE_ROWS = 20_000
MAX_PROBLEMS = 50
_BOOKKEEPING = {
    "p25_ns",
    "p75_ns",
    "process_sd_ns",
    "repetitions",
    "sm_clock_mhz",
    "host_clock_mhz",
    "calls_per_sample",
    "resolution_ns",
    "wakeups_per_call",
    "shared_core_percent",
}
_TUNED_FIGURES = (
    ("busy_ns", "Busy"),
    ("gflop_s", "GFLOP/s"),
    ("bandwidth_gb_s", "GB/s"),
    ("registers", "Registers"),
    ("occupancy_percent", "Occupancy, %"),
)


@dataclass
class Section:
    """What the report says of one run, before the charts."""

    run: Run
    findings: list[Finding]
    totals: str
    problems: list[tuple[str, str, str]]
    """Outcome or warning, cases, and cause."""


def _problems_in(run: Run) -> list[tuple[str, str, str]]:
    names: dict[tuple[str, str], list[str]] = {}
    for row in sorted(run.rows, key=lambda row: (not row.failed, row.measured)):
        causes = row.warnings.items() if row.measured else [(row.outcome, row.note)]
        for cause in causes:
            names.setdefault(cause, []).append(row.name)
    return [(kind, text.listed(cases, 2), why) for (kind, why), cases in names.items()][
        :MAX_PROBLEMS
    ]


def _section_for(run: Run) -> Section:
    counts = ", ".join(
        f"{n} {outcome}" for outcome, n in Counter(row.outcome for row in run.rows).items()
    )
    totals = f"{text.counted(len(run.rows), 'case')}: {counts}."
    totals += "" if run.complete else " The run is incomplete."
    totals += "" if run.sees_sharing else " Other processes on the GPU could not be detected."
    return Section(run, findings_of(run), totals, _problems_in(run))


def _metric_text(value: float, name: str) -> str:
    return text.duration(value) if name.endswith("_ns") else text.figure(value)


def _metrics_of(row: Row) -> str:
    return ", ".join(
        f"{name.removesuffix('_ns')} {_metric_text(value, name)}"
        for name, value in sorted(row.metrics.items())
        if name not in _BOOKKEEPING
    )


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("launchbench_report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "duration": text.duration,
        "markdown": text.markdown,
        "unbroken": text.unbroken,
        "metrics": _metrics_of,
        "metric_text": _metric_text,
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    return environment.get_template(name)


def write_report(runs: list[Run], folder: Path) -> list[Section]:
    folder.mkdir(parents=True, exist_ok=True)
    sections = [_section_for(run) for run in runs]
    charts, undrawn = draw_all(runs, folder)
    findings = [(each.run.label, finding) for each in sections for finding in each.findings]
    chapters = chapters_of(findings, charts)
    table = [
        (run, row) for run in runs for row in sorted(run.rows, key=lambda r: place_of(r.family))
    ]
    for name in ("index.html", "summary.md"):
        page = template(name).render(
            sections=sections,
            chapters=chapters,
            undrawn=undrawn,
            max_charts=MAX_CHARTS,
            table=table[:MAX_TABLE_ROWS],
            all_rows=len(table),
        )
        (folder / name).write_text(page, encoding="utf-8", errors="replace")
    if tuned := tuned_sections(runs, folder):
        page = template("tune.html").render(
            tuned=tuned,
            figures=_TUNED_FIGURES,
            problem_count=sum(len(problems) for *_, problems in tuned),
            max_problems_drawn=MAX_PROBLEMS_DRAWN,
        )
        (folder / "tune.html").write_text(page, encoding="utf-8", errors="replace")
    return sections
