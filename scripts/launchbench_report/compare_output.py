"""A comparison as text, Markdown or JSON."""

import json
import math
import statistics
from collections import Counter

from launchbench_report.compare import Change, Comparison
from launchbench_report.conditions import output_changed
from launchbench_report.explanation_output import explanation_as_json, explanation_blocks
from launchbench_report.paired import PairedChange
from launchbench_report.text import (
    counted,
    duration,
    figure,
    markdown,
    markdown_table,
    printable,
    text_table,
)

MOST_ROWS_OF_A_VERDICT = 20
MOST_SUSPECTS = 5
MOST_NAMES = 5
_MOST_CAUSES = 3
_CHANGED = ("newly failing", "slower", "faster", "still failing")
_ORDER = (*_CHANGED, "undecided", "not compared", "same")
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


def _with_verdict(comparison: Comparison, verdict: str) -> list[Change]:
    """The largest changes come first."""

    def size(change: Change) -> float:
        factor = 1 + change.percent / 100
        return abs(math.log(factor)) if factor > 0 else 0.0

    changes = [change for change in comparison.changes if change.verdict == verdict]
    return sorted(changes, key=size, reverse=True)


def _could_hide_percent(change: Change) -> float:
    """A slowdown that was seen, but put down to the host's load, is hidden as well."""
    if math.isnan(change.detectable_percent):
        return math.inf
    return max(change.detectable_percent, change.percent)


def _slowdown(percent: float) -> str:
    if math.isinf(percent):
        return "any size"
    size = f"+{percent:.0f}%" if percent < 100 else f"{figure(1 + percent / 100)}×"
    return f"up to about {size}"


def _about_undecided(undecided: list[Change]) -> str:
    worst = max(undecided, key=_could_hide_percent)
    at_worst = _slowdown(_could_hide_percent(worst))
    opening = f"{counted(len(undecided), 'undecided case')} may have changed. A slowdown of"
    if len(undecided) == 1:
        return f"{opening} {at_worst} could have been missed in {worst.new.name}."
    typical = _slowdown(statistics.median_high(map(_could_hide_percent, undecided)))
    return (
        f"{opening} {typical} could have been missed in the median one, "
        f"and of {at_worst} in the worst, {worst.new.name}."
    )


def _about_not_compared(changes: list[Change]) -> str:
    causes = Counter(change.detail for change in changes)
    parts = [f"{count} ({cause})" for cause, count in causes.most_common(_MOST_CAUSES)]
    if others := len(changes) - sum(count for _, count in causes.most_common(_MOST_CAUSES)):
        parts.append(f"{others} for other reasons")
    return f"Not compared: {'; '.join(parts)}."


class _Prose:
    """The blocks of a comparison, in plain text or in Markdown."""

    def __init__(self, comparison: Comparison, in_markdown: bool) -> None:
        self.comparison = comparison
        self.table = markdown_table if in_markdown else text_table
        self.plain = markdown if in_markdown else printable

    def rows(self, changes: list[Change]) -> str:
        return self.table(_HEADER, map(_cells, changes))

    def every_case(self) -> list[str]:
        changes = sorted(self.comparison.changes, key=lambda change: _ORDER.index(change.verdict))
        return [self.rows(changes)]

    def what_changed(self) -> list[str]:
        groups = {verdict: _with_verdict(self.comparison, verdict) for verdict in _CHANGED}
        groups["with a changed output"] = [
            change
            for change in self.comparison.changes
            if change.verdict not in _CHANGED
            and change.old
            and output_changed(change.old, change.new)
        ]
        shown, left_out = [], []
        for kind, changes in groups.items():
            shown += changes[:MOST_ROWS_OF_A_VERDICT]
            if rest := changes[MOST_ROWS_OF_A_VERDICT:]:
                left_out.append(f"{len(rest)} more {kind}")
        blocks = [self.rows(shown)] if shown else []
        return [*blocks, f"Not listed: {', '.join(left_out)}."] if left_out else blocks

    def the_rest(self) -> list[str]:
        blocks = []
        if undecided := _with_verdict(self.comparison, "undecided"):
            blocks.append(self.plain(_about_undecided(undecided)))
        threshold = self.comparison.threshold_percent
        if suspects := [each for each in undecided if each.percent > threshold]:
            shown = suspects[:MOST_SUSPECTS]
            which = f"; the {len(shown)} that read slowest" * (len(suspects) > len(shown))
            blocks.append(f"{len(suspects)} of them read over {threshold:g}% slower{which}:")
            blocks.append(self.rows(shown))
        if not_compared := _with_verdict(self.comparison, "not compared"):
            blocks.append(self.plain(_about_not_compared(not_compared)))
        return [*blocks, "Add --all to list every case."]

    def explanations(self) -> list[str]:
        explained = [change for change in self.comparison.changes if change.explanation]
        blocks = []
        for change in explained:
            assert change.explanation
            has_moved = abs(change.percent) > self.comparison.threshold_percent
            own = explanation_blocks(change.explanation, has_moved, self.table, self.plain)
            heading = [f"In {self.plain(change.new.name)}:"] if own and len(explained) > 1 else []
            blocks += heading + own
        return blocks

    def unmatched(self, most: int | None) -> list[str]:
        blocks = []
        for side, names in (("old", self.comparison.only_old), ("new", self.comparison.only_new)):
            lines = [f"- {self.plain(name)}" for name in names[:most]]
            if len(names) > len(lines):
                lines.append(f"- and {len(names) - len(lines)} more")
            if lines:
                blocks.append("\n".join([f"Only in the {side} results:", *lines]))
        return blocks

    def closing(self) -> list[str]:
        """Ends with the verdict."""
        comparison = self.comparison
        blocks = [f"Note: {self.plain(note)}." for note in comparison.notes]
        blocks += [f"Warning: {self.plain(warning)}." for warning in comparison.warnings]
        blocks += [f"Not checked: {self.plain(cause)}." for cause in comparison.unchecked]
        counts = ", ".join(f"{count} {verdict}" for verdict, count in _counts(comparison).items())
        if comparison.only_old:
            counts += f"; {len(comparison.only_old)} only in the old results"
        if comparison.fails_on_stalls:
            counts += "; a step gained a wait, a pageable copy or an allocation"
        undecided = _with_verdict(comparison, "undecided")
        if undecided and not comparison.fails:
            at_worst = _slowdown(max(map(_could_hide_percent, undecided)))
            counts += f"; a slowdown of {at_worst} could have been missed"
        threshold = f"a threshold of {comparison.threshold_percent:g}%"
        return [*blocks, f"{_headline(comparison)} at {threshold}: {counts}."]


def as_prose(comparison: Comparison, in_markdown: bool, every_case: bool = False) -> str:
    """Lists what changed and counts the rest, unless `every_case` is asked for."""
    prose = _Prose(comparison, in_markdown)
    is_of_programs = any(change.new.steps for change in comparison.changes)
    if every_case or is_of_programs:
        blocks = prose.every_case() + prose.explanations() + prose.unmatched(None)
    else:
        blocks = prose.what_changed() + prose.unmatched(MOST_NAMES) + prose.the_rest()
    closing = prose.closing()
    # A terminal shows its last line, and a pull request its first.
    return "\n\n".join([*reversed(closing), *blocks] if in_markdown else [*blocks, *closing])


def as_json(comparison: Comparison) -> str:
    def defined(value: float) -> float | None:
        return value if math.isfinite(value) else None

    def paired(change: PairedChange) -> dict[str, float | None]:
        low, high = defined(change.low_percent), defined(change.high_percent)
        return {"pairs": change.pairs, "low_percent": low, "high_percent": high}

    cases = [
        {
            "name": change.new.name,
            "verdict": change.verdict,
            "old_ns": defined(change.old.median) if change.old else None,
            "new_ns": defined(change.new.median),
            "change_percent": defined(change.percent),
            "detectable_percent": defined(change.detectable_percent),
            "detail": change.detail,
            **(paired(change.paired) if change.paired else {}),
            **(explanation_as_json(change.explanation) if change.explanation else {}),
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
            "notes": comparison.notes,
            "only_old": comparison.only_old,
            "only_new": comparison.only_new,
            "cases": cases,
        }
    )
