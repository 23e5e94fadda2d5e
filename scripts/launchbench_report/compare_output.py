"""A comparison as text, Markdown or JSON."""

import json
import math
from collections import Counter

from launchbench_report.compare import Change, Comparison
from launchbench_report.text import duration, markdown, markdown_table, printable, text_table

_ORDER = ("newly failing", "slower", "faster", "still failing", "undecided", "not compared", "same")
_HEADER = ("verdict", "change", "old", "new", "case", "detail")


def _counts(comparison: Comparison) -> dict[str, int]:
    counts = Counter(change.verdict for change in comparison.changes)
    return {verdict: counts[verdict] for verdict in _ORDER if counts[verdict]}


def _cells(change: Change) -> list[str]:
    percent = f"{change.percent:+.1f}%" if math.isfinite(change.percent) else ""
    old = duration(change.old.median) if change.old else ""
    return [
        change.verdict,
        percent,
        old,
        duration(change.new.median),
        change.new.name,
        change.detail,
    ]


def _headline(comparison: Comparison) -> str:
    if comparison.fails:
        return "Regression"
    return "Could not check for a regression" if comparison.unchecked else "No regression found"


def as_prose(comparison: Comparison, in_markdown: bool) -> str:
    table, plain = (markdown_table, markdown) if in_markdown else (text_table, printable)
    changes = sorted(comparison.changes, key=lambda change: _ORDER.index(change.verdict))
    counts = ", ".join(f"{count} {verdict}" for verdict, count in _counts(comparison).items())
    blocks = [table(_HEADER, map(_cells, changes))]
    for side, names in (("old", comparison.only_old), ("new", comparison.only_new)):
        if names:
            blocks.append(
                f"Only in the {side} results:\n" + "\n".join(f"- {plain(n)}" for n in names)
            )
    closing = [f"Warning: {plain(warning)}." for warning in comparison.warnings]
    closing += [f"Not checked: {plain(cause)}." for cause in comparison.unchecked]
    if comparison.only_old:
        counts += f"; {len(comparison.only_old)} only in the old results"
    closing.append(
        f"{_headline(comparison)} at a threshold of {comparison.threshold_percent:g}%: {counts}."
    )
    # A terminal shows its last line, and a pull request its first.
    return "\n\n".join([*reversed(closing), *blocks] if in_markdown else [*blocks, *closing])


def as_json(comparison: Comparison) -> str:
    def defined(value: float) -> float | None:
        return value if math.isfinite(value) else None

    cases = [
        {
            "name": change.new.name,
            "verdict": change.verdict,
            "old_ns": defined(change.old.median) if change.old else None,
            "new_ns": defined(change.new.median),
            "change_percent": defined(change.percent),
            "detectable_percent": defined(change.detectable_percent),
            "detail": change.detail,
        }
        for change in comparison.changes
    ]
    return json.dumps(
        {
            "regression": comparison.fails,
            "unchecked": comparison.unchecked,
            "threshold_percent": comparison.threshold_percent,
            "counts": _counts(comparison),
            "warnings": comparison.warnings,
            "only_old": comparison.only_old,
            "only_new": comparison.only_new,
            "cases": cases,
        }
    )
