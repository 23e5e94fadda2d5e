"""Runs a torchvision model for a short turn at each line of input, and prints its mean step.
It prints its process number once it is ready, and the first turn is its warm-up."""

import os
import sys
import time

import torch
import torchvision

TURN_NS = 25e6


def main() -> None:
    model = torchvision.models.get_model(sys.argv[1]).eval().cuda()
    image = torch.rand(1, 3, 224, 224, device="cuda")
    print(os.getpid(), flush=True)
    # The warm-up comes just before the loop, as it does in a program.
    sys.stdin.readline()
    for _ in range(3):
        model(image)
    torch.cuda.synchronize()
    print(0, flush=True)
    for _ in sys.stdin:
        steps = 0
        start = time.perf_counter_ns()
        while (took := time.perf_counter_ns() - start) < TURN_NS:
            model(image)
            torch.cuda.synchronize()
            steps += 1
        print(took / steps, flush=True)


with torch.inference_mode():
    main()
