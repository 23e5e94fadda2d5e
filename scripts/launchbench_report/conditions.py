"""Whether rows and runs were measured under conditions that allow a comparison."""

import math
import statistics
from collections import Counter

from launchbench_report.model import Row, Run

# Each of these changes what a time means, so both rows must have it or neither.
_ALTERS_TIMING = {
    *("debug_build", "launch_blocking", "tool_attached", "gate_opened", "cupti_overhead"),
    "divided_by_threads",
}
_SHOULD_MATCH = (
    *("GPU", "Driver", "CUDA", "CPU", "Cores", "CPU MHz", "Host", "Library", "Build"),
    "Environment",
)
# A CPU's clock is read at one moment, and moves with its load.
_CLOCK_TOLERANCE = 0.1
# The clock that the cases read is a mean over the whole run, and so is steadier.
_MEAN_CLOCK_TOLERANCE = 0.03


def way_of_timing(row: Row) -> str:
    """Such as "event" or "event with gate_opened"."""
    altered = sorted(_ALTERS_TIMING & row.warnings.keys())
    return f"{row.timer} with {' and '.join(altered)}" if altered else row.timer


def is_shared(row: Row) -> bool:
    return "gpu_shared" in row.warnings


def why_incomplete(run: Run) -> str:
    """An unfinished run's commonest reason for a missing case."""
    notes = Counter(row.note for row in run.rows if row.outcome == "skipped")
    return notes.most_common(1)[0][0] if notes else "not every repetition ran"


def _is_same(fact: str, old: str, new: str) -> bool:
    if fact == "CPU MHz" and old.isdecimal() and new.isdecimal():
        return math.isclose(float(old), float(new), rel_tol=_CLOCK_TOLERANCE)
    return old == new


def _host_clocks_mhz(run: Run) -> dict[str, float]:
    clocks = {row.name: row.metric("host_clock_mhz") for row in run.rows}
    return {name: mhz for name, mhz in clocks.items() if 0 < mhz < math.inf}


def _host_clock_difference(old: Run, new: Run) -> list[str]:
    old_mhz, new_mhz = _host_clocks_mhz(old), _host_clocks_mhz(new)
    in_both = old_mhz.keys() & new_mhz.keys()
    if not in_both:
        return []
    before = statistics.fmean(old_mhz[name] for name in in_both)
    now = statistics.fmean(new_mhz[name] for name in in_both)
    if math.isclose(before, now, rel_tol=_MEAN_CLOCK_TOLERANCE):
        return []
    return [
        f"the host's clock differs: {before:.0f} MHz before, {now:.0f} MHz now, which alone "
        f"changes the time of work on the host by {before / now - 1:+.0%}"
    ]


def differences_between(old: Run, new: Run) -> list[str]:
    """A fact that one run lacks counts only where both files have a context, as a CSV has not."""
    both_have_context = "Date" in old.facts and "Date" in new.facts
    differences = []
    for fact in _SHOULD_MATCH:
        before, now = old.facts.get(fact, "none"), new.facts.get(fact, "none")
        stated = both_have_context or (fact in old.facts and fact in new.facts)
        if stated and not _is_same(fact, before, now):
            differences.append(f"{fact} differs: {before} before, {now} now")
    return differences + _host_clock_difference(old, new)


def _sums_in(fingerprint: str) -> list[tuple[float, float]]:
    try:
        pairs = [pair.split("~") for pair in fingerprint.split()]
        return [(float(value), float(tolerance)) for value, tolerance in pairs]
    except ValueError:
        return []


def output_changed(old: Row, new: Row) -> bool:
    """A run that checked on one set of data has only the first of the other's sums."""
    return any(
        abs(now - before) > 2 * max(old_tolerance, new_tolerance)
        for (before, old_tolerance), (now, new_tolerance) in zip(
            _sums_in(old.fingerprint), _sums_in(new.fingerprint), strict=False
        )
    )
