"""Times a torchvision model's step as it is and as a graph, and then traces it in three ways.

The arguments are the model's name and a folder for the traces and the two times.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torchvision
from torch import profiler

LOOP_NS = 0.5e9
TRACED_STEPS = 10
WAYS = {
    "plain": {},
    "shapes": {"record_shapes": True},
    "stacks": {"record_shapes": True, "with_stack": True},
}


def _mean_step_ns(step: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    steps = 0
    start = time.perf_counter_ns()
    while (took := time.perf_counter_ns() - start) < LOOP_NS:
        step()
        torch.cuda.synchronize()
        steps += 1
    return took / steps


def _trace(step: Callable[[], object], options: dict[str, bool], path: Path) -> None:
    schedule = profiler.schedule(wait=0, warmup=2, active=TRACED_STEPS, repeat=1)
    with profiler.profile(schedule=schedule, **options) as profile:
        for _ in range(2 + TRACED_STEPS):
            step()
            torch.cuda.synchronize()
            profile.step()
    profile.export_chrome_trace(str(path))


def main() -> None:
    name, folder = sys.argv[1], Path(sys.argv[2])
    model = torchvision.models.get_model(name).eval().cuda()
    image = torch.rand(1, 3, 224, 224, device="cuda")

    def step() -> None:
        model(image)

    for _ in range(3):
        step()
    # The profiler's cost outlasts it, so it comes last.
    times = {"plain_ns": _mean_step_ns(step)}
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    times["graphed_ns"] = _mean_step_ns(graph.replay)
    (folder / "times.json").write_text(json.dumps(times))
    for way, options in WAYS.items():
        _trace(step, options, folder / f"{way}.json.gz")
    print(round(times["plain_ns"]))


with torch.inference_mode():
    main()
