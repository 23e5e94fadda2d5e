"""What is measured of `launchbench advise` on one program, and the targets that it must meet."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, fields


@dataclass
class Score:
    """A row of advice.csv. A step is the mean of the whole loop. A missing figure is NaN."""

    program: str
    change: str
    plain_step_ns: float
    slowed_by: float
    """Its step under advise over its step just before, both by its own clock."""
    reported_step_ns: float
    nsys_step_ns: float
    true_gain: float
    run_gain: float
    """1 where that change was not advised."""
    most_promised: float
    """The largest `run_gain` that any round gave for that change."""
    wall_ms: float
    """Of the watched program, as seen from outside."""
    account_ms: float
    plain_ms: float
    advise_ms: float


HEADER = ",".join(field.name for field in fields(Score))


def as_row(score: Score) -> str:
    def cell(value: str | float) -> str:
        if isinstance(value, str):
            return value
        if math.isnan(value):
            return ""
        return f"{value:.3f}" if value < 100 else f"{value:.0f}"

    return ",".join(map(cell, astuple(score)))


def _is_within(value: float, true: float, share: float) -> bool:
    return abs(value / true - 1) <= share


TARGETS: dict[str, Callable[[Score], bool]] = {
    "gain within 10%": lambda each: _is_within(each.run_gain, each.true_gain, 0.1),
    "gain within 25%": lambda each: _is_within(each.run_gain, each.true_gain, 0.25),
    "no empty promise": lambda each: each.true_gain >= 1.05 or each.most_promised <= 1.1,
    "slowed by at most 5%": lambda each: each.slowed_by <= 1.05,
    "step within 10%": lambda each: _is_within(each.reported_step_ns, each.plain_step_ns, 0.1),
    "account within 2%": lambda each: _is_within(each.account_ms, each.wall_ms, 0.02),
    "adds under 1 s + 10%": lambda each: each.advise_ms < 1000 + 1.1 * each.plain_ms,
}


def misses(scores: list[Score]) -> dict[str, list[str]]:
    """The programs that miss each target. A figure that is missing is a miss."""
    return {
        target: [each.program for each in scores if not is_met(each)]
        for target, is_met in TARGETS.items()
    }
