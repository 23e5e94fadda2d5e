"""Traces twenty steps of training a small model. The traces beside this file are its output.

python3 record.py before.json.gz
python3 record.py after.json.gz logs_norms     also reads each gradient's norm, as a logger might
"""

import sys

import torch
from torch import nn, profiler

WARM_UP_STEPS = 20
TRACED_STEPS = 20


def forward(model: nn.Module, batch: torch.Tensor) -> torch.Tensor:
    return model(batch.cuda()).square().mean()


def log_norms(model: nn.Module) -> list[float]:
    norms = []
    for parameter in model.parameters():
        norms.append(parameter.grad.norm().item())
    return norms


def train(model: nn.Module, optimiser: torch.optim.Optimizer, batch: torch.Tensor) -> float:
    loss = forward(model, batch)
    optimiser.zero_grad()
    loss.backward()
    if "logs_norms" in sys.argv:
        log_norms(model)
    optimiser.step()
    return loss.item()


def main() -> None:
    model = nn.Sequential(*(nn.Sequential(nn.Linear(256, 256), nn.GELU()) for _ in range(3))).cuda()
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    batch = torch.randn(32, 256)
    schedule = profiler.schedule(wait=WARM_UP_STEPS, warmup=2, active=TRACED_STEPS, repeat=1)
    with profiler.profile(schedule=schedule, record_shapes=True, with_stack=True) as profile:
        for _ in range(WARM_UP_STEPS + 2 + TRACED_STEPS):
            train(model, optimiser, batch)
            profile.step()
    profile.export_chrome_trace(sys.argv[1])


main()
