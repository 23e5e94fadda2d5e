"""What a program pays for each launch, and once to start."""

from launchbench_report.findings.evidence import is_vague
from launchbench_report.findings.finding import Findings, KeyFigure, finding_from
from launchbench_report.model import Run
from launchbench_report.text import duration, listed

_STARTUP_STEPS = ("driver", "context", "first_launch")

# As in bench/base/launch_bound.hpp; a test keeps the two equal.
LAUNCH_BOUND_RATIO = 1.5


def launch(run: Run) -> Findings:
    enqueue = run.find("launch/overhead", cost="enqueue")
    sustained = run.find("launch/overhead", cost="sustained")
    trip = run.find("launch/overhead", cost="round_trip")
    if not (enqueue and sustained and trip):
        return
    period = duration(sustained.median)
    if is_vague(sustained.low, sustained.high):
        headline = "It is too noisy to tell how short a kernel can be before launches limit it"
    else:
        headline = f"Keep kernels longer than about {period}, or launching them sets the pace"
    yield finding_from(
        [enqueue, sustained, trip],
        title="What a launch costs",
        headline=headline,
        setting="One launch",
        figures=[
            KeyFigure("to enqueue", duration(enqueue.median)),
            KeyFigure("in a steady run", period),
            KeyFigure("with a wait", duration(trip.median)),
        ],
        text=f"{duration(enqueue.median)} to enqueue, and {duration(trip.median)} with a wait. "
        f"One thread sustains a launch every {period}, so a program whose kernels are shorter "
        f"than {duration(sustained.median / LAUNCH_BOUND_RATIO)} is launch-bound.",
    )


def startup(run: Run) -> Findings:
    steps = {
        step.replace("_", " "): row
        for step in _STARTUP_STEPS
        if (row := run.find("startup/phase", step=step, loading="lazy"))
    }
    if not steps:
        return
    rows = steps.values()
    total = duration(sum(row.median for row in rows))
    is_whole = len(steps) == len(_STARTUP_STEPS)
    if is_vague(sum(row.low for row in rows), sum(row.high for row in rows)):
        headline = "It is too noisy to tell how long a new process takes to start CUDA"
    elif is_whole:
        headline = f"Allow about {total} for a new process to finish its first kernel"
    else:
        headline = f"Allow over {total} to start CUDA: not every step was measured"
    parts = listed([f"{duration(row.median)} for the {step}" for step, row in steps.items()])
    yield finding_from(
        rows,
        title="Start-up",
        headline=headline,
        setting="With lazy loading",
        figures=[KeyFigure(step, duration(row.median)) for step, row in steps.items()],
        text=f"{total} to a first finished kernel: {parts}." if is_whole else f"{parts}.",
    )
