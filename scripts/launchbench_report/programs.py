"""What the regression check must know to compare two runs of a whole program."""

import statistics
from dataclasses import replace

from launchbench_report.model import Row, Run
from launchbench_report.step import Step

# Two runs do the same work if their counts of kernels and copies are this near.
_SAME_WORK = 0.1
_OTHER_CUT = 1.4
_DOUBTS = {
    "cut_off": "a trace that is cut off",
    "poor_fit": "a loop that its calls do not fully explain",
    "lost_calls": "calls that were not counted",
    "observer_cost": "a loop that watching slowed",
    "unexplained_waits": "waits that its kernels do not explain, as on a shared GPU",
}


def _is_cut_otherwise(step: Step, model: Step) -> bool:
    """A new wait can split a step in two, and a graph can join several. The work stays."""
    if (step.is_marked and model.is_marked) or not model.gpu_ops:
        return False
    ratio = max(1, step.count) / max(1, model.count)
    has_the_same_work = abs(step.gpu_ops / model.gpu_ops - 1) <= _SAME_WORK
    return has_the_same_work and max(ratio, 1 / ratio) >= _OTHER_CUT


def _cut_like(row: Row, model: Step) -> Row:
    steps = [
        step.recut(max(1, model.count)) if _is_cut_otherwise(step, model) else step
        for step in row.steps
    ]
    if steps == row.steps:
        if any(bool(step.count) != bool(model.count) for step in steps):
            return replace(row, timer=f"{row.timer}, with a loop in only some runs")
        return row
    times = [step.ns for step in steps]
    return replace(row, steps=steps, repetitions=times, median=statistics.median(times))


def with_steps_aligned(old: Run, new: Run) -> tuple[Run, Run, list[str]]:
    """Counts every run in the steps of the first old one. Also gives warnings."""
    models = {row.name: row.steps[0] for row in old.rows if row.steps}
    aligned, warnings = [], []
    for side, run in (("old", old), ("new", new)):
        rows = [_cut_like(row, models[row.name]) if row.name in models else row for row in run.rows]
        aligned.append(replace(run, rows=rows))
        if [row.steps for row in rows] != [row.steps for row in run.rows]:
            warnings.append(
                f"the {side} run does the same work in another number of steps, so its whole "
                "loop was divided as the first one's is"
            )
        tags = {tag for row in rows for step in row.steps for tag in step.doubts}
        warnings += [f"the {side} run has {text}" for tag, text in _DOUBTS.items() if tag in tags]
    steps = [step for run in aligned for row in run.rows for step in row.steps]
    if any(step.is_from_a_trace and not step.is_marked and step.count > 1 for step in steps):
        warnings.append(
            "a trace marks no steps, so what repeats in its calls was compared, and nothing "
            "around that; if those are a model's layers, give advise a --range"
        )
    return aligned[0], aligned[1], warnings
