"""launchbench beside a program that has no harness at all."""

import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks.commands import measure, timed

ROUNDS = 5
CASES = {
    "driver": "startup/phase/step:driver/loading:lazy/timer:host",
    "context": "startup/phase/step:context/loading:lazy/timer:host",
    "first launch": "startup/phase/step:first_launch/loading:lazy/timer:host",
    "enqueue": "launch/overhead/cost:enqueue/timer:enqueue",
    "round trip": "launch/overhead/cost:round_trip/timer:host",
    "plain events": "event/timing/us:0/gate:off/timer:event",
    "graph node": "event/timing/us:0/gate:on/timer:graph",
}


def standalone(out: Path) -> None:
    """The simplest figures beside those of a bare CUDA program, in alternating processes."""
    out.mkdir(parents=True)
    program = out / "standalone"
    timed(["nvcc", "-O2", "-arch=native", Path(__file__).with_suffix(".cu"), "-o", program])
    bare: dict[str, list[float]] = defaultdict(list)
    ours = []
    for i in range(ROUNDS):
        for line in timed([program])[0].splitlines():
            figure, ns = line.split("=")
            bare[figure].append(float(ns))
        ours.append(
            measure(out / f"run{i}", "--filter", "|".join(CASES.values()), "--repetitions", 1)
        )
    print(f"On {ours[0].rows[0]['gpu']}, in µs: the median of {ROUNDS} processes, and their range.")
    for figure, readings in bare.items():
        line = f"{figure}: bare {spread(readings)}"
        if case := CASES.get(figure):
            line += f"; launchbench {spread([run.medians[case] for run in ours])}"
        print(line)


def spread(readings_ns: list[float]) -> str:
    us = sorted(ns / 1000 for ns in readings_ns)
    return f"{statistics.median(us):.2f} ({us[0]:.2f} to {us[-1]:.2f})"
