"""Runs a published model with random weights, and prints the mean step in nanoseconds.

launchbench advise -- python3 examples/advise/infer.py resnet18
python3 examples/advise/infer.py resnet18 mended
"""

import sys
import time
from collections.abc import Callable

import torch
import torchvision


def main() -> None:
    model = torchvision.models.get_model(sys.argv[1]).eval().cuda()
    image = torch.rand(1, 3, 224, 224, device="cuda")
    step: Callable[[], object] = lambda: model(image)  # noqa: E731
    for _ in range(3):
        step()
    if "mended" in sys.argv[2:]:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        step = graph.replay

    torch.cuda.synchronize()
    steps = 0
    start = time.perf_counter_ns()
    while (took := time.perf_counter_ns() - start) < 0.5e9:
        step()
        torch.cuda.synchronize()
        steps += 1
    print(round(took / steps))


with torch.inference_mode():
    main()
